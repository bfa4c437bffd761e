#nullable enable

using System;
using System.Runtime.InteropServices;

namespace Leasehold
{
    /// <summary>Owns a native player.</summary>
    internal sealed class PlayerHandle : SafeHandle
    {
        public PlayerHandle(IntPtr player) : base(IntPtr.Zero, ownsHandle: true) => SetHandle(player);

        public override bool IsInvalid => handle == IntPtr.Zero;

        /// <summary>Puts off the freeing until the loan ends, as when a handler disposes of the player.</summary>
        public Loan Lend()
        {
            bool isLent = false;
            DangerousAddRef(ref isLent);
            return new Loan(this);
        }

        protected override bool ReleaseHandle()
        {
            Native.leasehold_free(handle);
            return true;
        }

        public readonly struct Loan : IDisposable
        {
            private readonly PlayerHandle owner;

            public Loan(PlayerHandle owner) => this.owner = owner;

            public IntPtr Player => owner.handle;

            public void Dispose() => owner.DangerousRelease();
        }
    }
}
