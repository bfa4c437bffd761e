#nullable enable
// The library fills these structs.
#pragma warning disable CS0649

using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Leasehold
{
    /// <summary>leasehold.h. All of it is blittable, so no call needs code that is made at run time.</summary>
    internal static unsafe class Native
    {
#if IOS || (UNITY_IOS && !UNITY_EDITOR)
        private const string Library = "__Internal";
#else
        private const string Library = "leasehold_c";
#endif

        public const uint AbiVersion = 1;

        private static readonly Encoding StrictUtf8 = new UTF8Encoding(false, throwOnInvalidBytes: true);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        public static extern uint leasehold_abi_version();

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern byte* leasehold_last_error();

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        public static extern Result leasehold_connect_guest(byte* urls, byte* name, IntPtr* player);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        public static extern Result leasehold_connect_token(byte* urls, byte* token, IntPtr* player);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        public static extern Result leasehold_renew_token(IntPtr player, byte* token);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        public static extern Result leasehold_send(IntPtr player, byte* json, ulong* number);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        public static extern Result leasehold_poll(IntPtr player, Update* update);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        public static extern Result leasehold_leave(IntPtr player);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        public static extern void leasehold_free(IntPtr player);

        /// <summary>As a C string. Text that would not arrive as it is throws.</summary>
        public static byte[] Encode(string text, string name)
        {
            if (text is null) throw new ArgumentNullException(name);
            if (text.IndexOf('\0') >= 0) throw new ArgumentException("It has a zero character.", name);
            var bytes = new byte[StrictUtf8.GetByteCount(text) + 1];
            StrictUtf8.GetBytes(text, 0, text.Length, bytes, 0);
            return bytes;
        }

        /// <summary>Throws for all but OK and CLOSED, which the Closed event tells of.</summary>
        public static void Check(Result result)
        {
            if (result is Result.Ok or Result.Closed) return;
            byte* error = leasehold_last_error();
            int length = 0;
            while (error[length] != 0) length++;
            string reason = Encoding.UTF8.GetString(error, length);
            throw result == Result.BadArgument ? new ArgumentException(reason) : new InvalidOperationException(reason);
        }

        public enum Result : uint { Ok, BadArgument, Busy, Closed, Failed }

        public enum Tag : uint
        {
            Joined, Reconnecting, Closed, Entered, Moved, Changed, Left, ChunkSeen, ChunkForgotten, EntrySet,
            EntryCleared, PrivateState, Shown, Place, DoorOpened, DoorClosed, Game, Reply, Lost,
        }

        public struct Text
        {
            public byte* Data;
            public UIntPtr Length;

            public string Read() => Encoding.UTF8.GetString(Data, (int)Length);

            public string? ReadUnlessEmpty() => Length == UIntPtr.Zero ? null : Read();

            public byte[] ReadBytes()
            {
                var bytes = new byte[(int)Length];
                Marshal.Copy((IntPtr)Data, bytes, 0, bytes.Length);
                return bytes;
            }
        }

        public struct Chunk { public Text Name; public int X, Z; }

        public struct Joined { public ulong Avatar, Seed; public double ChunkSize, ViewRadius; public Text Player; public uint TickHz; }

        public struct Closed { public Text Reason; public CloseCause Cause; }

        public struct Entered { public ulong Id; public Pose Pose; public Text Kind, Player, PublicJson; }

        public struct Moved { public ulong Id; public Pose Pose; }

        public struct NumberedJson { public ulong Number; public Text Json; }

        public struct ChunkSeen { public Chunk Chunk; public Text SceneryJson; }

        public struct Entry { public Chunk Chunk; public ulong Object, Version, ExpiresAtMs; public Text Payload; public uint Value; }

        public struct Shown { public Text Address, Json; }

        public struct Place { public double OriginX, OriginZ; public Text Space, Region, Map; public byte IsAsleep; }

        /// <summary>Events that are laid out alike, or as the start of another, share a member.</summary>
        [StructLayout(LayoutKind.Explicit)]
        public struct Body
        {
            [FieldOffset(0)] public ulong Number;
            [FieldOffset(0)] public Text Text;
            [FieldOffset(0)] public Joined Joined;
            [FieldOffset(0)] public Closed Closed;
            [FieldOffset(0)] public Entered Entered;
            [FieldOffset(0)] public Moved Moved;
            [FieldOffset(0)] public NumberedJson NumberedJson;
            [FieldOffset(0)] public ChunkSeen ChunkSeen;
            [FieldOffset(0)] public Entry Entry;
            [FieldOffset(0)] public Shown Shown;
            [FieldOffset(0)] public Place Place;
        }

        public struct Event { public Tag Tag; public Body Body; }

        public struct Update
        {
            public ulong Applied, Committed, ServerTimeMs, WorldTimeMs;
            public Event* Events;
            public UIntPtr EventCount;
        }
    }
}
