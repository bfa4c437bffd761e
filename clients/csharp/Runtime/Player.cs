#nullable enable

using System;
using System.Collections.Generic;
using System.Threading.Tasks;

namespace Leasehold
{
    /// <summary>
    /// One session of one player. Call <see cref="Poll"/> once a frame: only then does the view change, and
    /// only from there are events raised. Use it from one thread at a time.
    /// </summary>
    public sealed unsafe partial class Player : IDisposable
    {
        private readonly PlayerHandle handle;
        /// <summary>Those that <see cref="AskAsync"/> waits on, oldest first.</summary>
        private readonly Queue<(ulong Input, TaskCompletionSource<string?> Reply)> asked = new();
        private Native.Update update;
        /// <summary>How many of the update's events have been raised.</summary>
        private int raised;
        private bool isPolling;

        private Player(string urls, byte[] identity, bool isGuest)
        {
            uint version = Native.leasehold_abi_version();
            if (version != Native.AbiVersion)
            {
                throw new InvalidOperationException(
                    $"The native library has interface {version}, and this package needs {Native.AbiVersion}.");
            }
            IntPtr player;
            fixed (byte* where = Native.Encode(urls, nameof(urls)), who = identity)
            {
                Native.Check(isGuest
                    ? Native.leasehold_connect_guest(where, who, &player)
                    : Native.leasehold_connect_token(where, who, &player));
            }
            handle = new PlayerHandle(player);
        }

        /// <summary>Starts to log in under any name, where guests are let in.</summary>
        /// <param name="urls">Gateways' player ports with commas between, such as "ws://127.0.0.1:7700".</param>
        /// <param name="name">Up to 64 bytes.</param>
        public static Player ConnectAsGuest(string urls, string name) =>
            new(urls, Native.Encode(name, nameof(name)), isGuest: true);

        /// <summary>As <see cref="ConnectAsGuest"/>, with a JWT whose subject is the player's name.</summary>
        public static Player ConnectWithToken(string urls, string token) =>
            new(urls, Native.Encode(token, nameof(token)), isGuest: false);

        /// <summary>The last input that the avatar's pose reflects. A crash can make it fall.</summary>
        public ulong Applied => update.Applied;
        /// <summary>The last input that no crash can undo.</summary>
        public ulong Committed => update.Committed;
        /// <summary>The server's clock at its last frame, in UTC milliseconds.</summary>
        public ulong ServerTimeMs => update.ServerTimeMs;
        /// <summary>Game milliseconds since the start of day 0, at that frame.</summary>
        public ulong WorldTimeMs => update.WorldTimeMs;

        /// <summary>Sends the JSON form of the game's <c>Input</c>, now or once connected. It applies once.</summary>
        /// <returns>Its number, or null if it is not taken: 256 are not yet committed, or the session is over.</returns>
        /// <exception cref="ArgumentException">It is over 1 KiB, or is not JSON.</exception>
        public ulong? Send(string json) => Submit(json, out ulong number) == Native.Result.Ok ? number : null;

        /// <summary>As <see cref="Send"/>. A later <see cref="Poll"/> completes the task, so never block on it.</summary>
        /// <returns>The reply's JSON. Null if the input is committed without one, or the session is over.</returns>
        /// <exception cref="InvalidOperationException">256 inputs are not yet committed. Nothing was sent.</exception>
        public Task<string?> AskAsync(string json)
        {
            Native.Result result = Submit(json, out ulong number);
            Native.Check(result);
            var reply = new TaskCompletionSource<string?>();
            if (result == Native.Result.Ok) asked.Enqueue((number, reply));
            else reply.SetResult(null);
            return reply.Task;
        }

        /// <summary>Replaces the token that is shown on reconnecting. That must not be a day past its expiry.</summary>
        public void RenewToken(string token)
        {
            using var loan = handle.Lend();
            fixed (byte* bytes = Native.Encode(token, nameof(token)))
            {
                Native.Check(Native.leasehold_renew_token(loan.Player, bytes));
            }
        }

        /// <summary>Has the avatar stored, after the inputs that were sent. <see cref="Closed"/> follows.</summary>
        public void Leave()
        {
            using var loan = handle.Lend();
            Native.Check(Native.leasehold_leave(loan.Player));
        }

        /// <summary>
        /// Brings the view up to date, and raises the events. It never waits. If a handler throws, the next call
        /// goes on with the event after that one.
        /// </summary>
        public void Poll()
        {
            if (isPolling) throw new InvalidOperationException("A handler must not call Poll.");
            using var loan = handle.Lend();
            isPolling = true;
            try
            {
                if (raised == (int)update.EventCount)
                {
                    Native.Update next;
                    Native.Check(Native.leasehold_poll(loan.Player, &next));
                    (update, raised) = (next, 0);
                }
                while (raised < (int)update.EventCount) Raise(update.Events[raised++]);
                ReleaseAsked(Status == Status.Closed ? ulong.MaxValue : Committed);
            }
            finally
            {
                isPolling = false;
            }
        }

        /// <summary>Leaves, if still connected, for which it waits a quarter of a second at most. No event follows.</summary>
        public void Dispose()
        {
            (Status, raised) = (Status.Closed, (int)update.EventCount);
            handle.Dispose();
            ReleaseAsked(ulong.MaxValue);
        }

        private Native.Result Submit(string json, out ulong number)
        {
            using var loan = handle.Lend();
            ulong sent = 0;
            Native.Result result;
            fixed (byte* bytes = Native.Encode(json, nameof(json)))
            {
                result = Native.leasehold_send(loan.Player, bytes, &sent);
            }
            if (result != Native.Result.Busy) Native.Check(result);
            number = sent;
            return result;
        }

        private void Answer(ulong input, string json)
        {
            TaskCompletionSource<string?>? found = null;
            foreach (var (number, reply) in asked)
            {
                if (number == input) found = reply;
            }
            // Outside the loop, since what awaits it may ask again at once.
            found?.TrySetResult(json);
        }

        private void ReleaseAsked(ulong lastInput)
        {
            while (asked.Count > 0 && asked.Peek().Input <= lastInput) asked.Dequeue().Reply.TrySetResult(null);
        }
    }
}
