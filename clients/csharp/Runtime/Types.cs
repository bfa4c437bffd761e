#nullable enable

using System.Collections.Generic;

namespace Leasehold
{
    /// <summary>How a player's connection stands.</summary>
    public enum Status
    {
        /// <summary>The login is under way.</summary>
        Connecting,
        /// <summary>The player is in the world.</summary>
        Playing,
        /// <summary>The gateways are tried in turn. The view and the inputs are kept.</summary>
        Reconnecting,
        /// <summary>The session is over. To play on, connect anew.</summary>
        Closed,
    }

    /// <summary>Why a session is over.</summary>
    public enum CloseCause : uint
    {
        /// <summary>By <see cref="Player.Leave"/>.</summary>
        Left,
        /// <summary>A bad token, name or input, a login that the game refused, a kick or a ban. Do not retry unasked.</summary>
        Refused,
        /// <summary>The player has logged in elsewhere. Do not retry unasked.</summary>
        Replaced,
        /// <summary>The server gave the session up while the player was away.</summary>
        Ended,
        /// <summary>No gateway took the login, or none took the player back in time.</summary>
        Unreachable,
        /// <summary>The gateway broke the protocol, or the library has a bug.</summary>
        Failed,
    }

    /// <summary>A position within a space, and a heading.</summary>
    public readonly struct Pose
    {
        /// <summary>In the world's units. Y is up.</summary>
        public readonly double X, Y, Z;
        /// <summary>In radians, from the x axis towards the z axis.</summary>
        public readonly double Heading;
    }

    /// <summary>A thing that moves or thinks. It is one object for as long as it is in view.</summary>
    public sealed class Entity
    {
        internal Entity(in Native.Entered entered)
        {
            (Id, Kind, Player) = (entered.Id, entered.Kind.Read(), entered.Player.ReadUnlessEmpty());
            (Pose, PublicJson) = (entered.Pose, entered.PublicJson.Read());
        }

        /// <summary>Unique within the world.</summary>
        public ulong Id { get; }
        /// <summary>What the game spawned it as.</summary>
        public string Kind { get; }
        /// <summary>The player's name, if it is an avatar.</summary>
        public string? Player { get; }
        /// <summary>As the server last sent it.</summary>
        public Pose Pose { get; internal set; }
        /// <summary>The game's <c>Public</c> state.</summary>
        public string PublicJson { get; internal set; }
    }

    /// <summary>One cell of a space's grid. It is one object for as long as it is in view.</summary>
    public sealed class Chunk
    {
        internal readonly Dictionary<ulong, Entry> entries = new();

        internal Chunk(string name, int x, int z) => (Name, X, Z) = (name, x, z);

        /// <summary>Such as "overworld/3,-2", which is also its form in JSON.</summary>
        public string Name { get; }
        /// <summary>Its column in the grid.</summary>
        public int X { get; }
        /// <summary>Its row in the grid.</summary>
        public int Z { get; }
        /// <summary>What the game's generator chose to show, if anything.</summary>
        public string? SceneryJson { get; internal set; }
        /// <summary>By object. One that has no entry is as generated.</summary>
        public IReadOnlyDictionary<ulong, Entry> Entries => entries;
    }

    /// <summary>How one object of a chunk differs from what the generator made.</summary>
    public sealed class Entry
    {
        internal Entry(in Native.Entry entry)
        {
            (Value, Version, Payload) = (entry.Value, entry.Version, entry.Payload.ReadBytes());
            ExpiresAtMs = entry.ExpiresAtMs == 0 ? null : entry.ExpiresAtMs;
        }

        /// <summary>Its meaning is the game's.</summary>
        public uint Value { get; }
        /// <summary>It never repeats within a chunk.</summary>
        public ulong Version { get; }
        /// <summary>On the clock of <see cref="Player.ServerTimeMs"/>.</summary>
        public ulong? ExpiresAtMs { get; }
        /// <summary>The game's own bytes.</summary>
        public byte[] Payload { get; }
    }

    /// <summary>What the world says on joining.</summary>
    public sealed class Session
    {
        internal Session(in Native.Joined joined)
        {
            (Player, AvatarId, Seed) = (joined.Player.Read(), joined.Avatar, joined.Seed);
            (ChunkSize, ViewRadius, TickHz) = (joined.ChunkSize, joined.ViewRadius, joined.TickHz);
        }

        /// <summary>A guest's name starts with "guest:".</summary>
        public string Player { get; }
        /// <summary>The player's own entity, which enters the view like any other.</summary>
        public ulong AvatarId { get; }
        /// <summary>The world's seed.</summary>
        public ulong Seed { get; }
        /// <summary>The side of a chunk, in the world's units.</summary>
        public double ChunkSize { get; }
        /// <summary>How far the player sees.</summary>
        public double ViewRadius { get; }
        /// <summary>The most frames that come in a second.</summary>
        public uint TickHz { get; }
    }

    /// <summary>Where and how the avatar is.</summary>
    public sealed class Place
    {
        internal Place(in Native.Place place)
        {
            (Space, Region, Map) = (place.Space.Read(), place.Region.Read(), place.Map.ReadUnlessEmpty());
            (Origin, IsAsleep) = ((place.OriginX, place.OriginZ), place.IsAsleep != 0);
        }

        /// <summary>"overworld", or an instance's TEMPLATE.KEY.</summary>
        public string Space { get; }
        /// <summary>The region of the avatar's chunk.</summary>
        public string Region { get; }
        /// <summary>Null outside any map.</summary>
        public string? Map { get; }
        /// <summary>Where an engine that has one scene should put the space's zero. Poses never include it.</summary>
        public (double X, double Z) Origin { get; }
        /// <summary>The game or a forced skip has put the avatar to sleep.</summary>
        public bool IsAsleep { get; }
    }
}
