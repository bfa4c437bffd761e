#nullable enable

using System;
using System.Collections.Generic;

namespace Leasehold
{
    // What the player sees, and the events that tell of its changes.
    public sealed partial class Player
    {
        private readonly Dictionary<ulong, Entity> entities = new();
        private readonly Dictionary<string, Chunk> chunks = new();
        private readonly Dictionary<string, string> shown = new();

        /// <summary>As of the last poll.</summary>
        public Status Status { get; private set; }
        /// <summary>Null until the player has joined.</summary>
        public Session? Session { get; private set; }
        /// <summary>Null until the player has joined.</summary>
        public Place? Place { get; private set; }
        /// <summary>The avatar's <c>Private</c> state.</summary>
        public string? PrivateJson { get; private set; }
        /// <summary>The player's own entity, once it is in view.</summary>
        public Entity? Avatar => Session != null && entities.TryGetValue(Session.AvatarId, out var own) ? own : null;
        /// <summary>Those in view, by id.</summary>
        public IReadOnlyDictionary<ulong, Entity> Entities => entities;
        /// <summary>Those in view, by name.</summary>
        public IReadOnlyDictionary<string, Chunk> Chunks => chunks;
        /// <summary>State that the game shows to this player, as JSON, by an address such as "record/guild/ravens".</summary>
        public IReadOnlyDictionary<string, string> Shown => shown;

        /// <summary>The player is in the world. It comes first, and again after each <see cref="Reconnecting"/>.</summary>
        public event Action<Session>? Joined;
        /// <summary>The connection is lost, for this reason.</summary>
        public event Action<string>? Reconnecting;
        /// <summary>The last event, with a reason in words.</summary>
        public event Action<CloseCause, string>? Closed;
        /// <summary>An entity came into view. It alternates with <see cref="EntityLeft"/>, also across a reconnect.</summary>
        public event Action<Entity>? EntityEntered;
        /// <summary>Its pose is new.</summary>
        public event Action<Entity>? EntityMoved;
        /// <summary>Its public state is new.</summary>
        public event Action<Entity>? EntityChanged;
        /// <summary>An entity left the view.</summary>
        public event Action<Entity>? EntityLeft;
        /// <summary>A chunk came into view, or its scenery is new. Its entries follow.</summary>
        public event Action<Chunk>? ChunkSeen;
        /// <summary>A chunk left the view, with all its entries.</summary>
        public event Action<Chunk>? ChunkForgotten;
        /// <summary>An object's entry is new, or is null because the object is as generated again.</summary>
        public event Action<Chunk, ulong, Entry?>? EntryChanged;
        /// <summary>The avatar's private state is new.</summary>
        public event Action<string>? PrivateChanged;
        /// <summary>The state at this address is new, or is null because it is no longer shown.</summary>
        public event Action<string, string?>? ShownChanged;
        /// <summary>Where or how the avatar is has changed.</summary>
        public event Action<Place>? PlaceChanged;
        /// <summary>The avatar has started through a door: fade out.</summary>
        public event Action? DoorOpened;
        /// <summary>The avatar has come out, or was turned back: fade in. It may come in the same poll.</summary>
        public event Action? DoorClosed;
        /// <summary>One of the game's <c>Event</c>s, as JSON. It was committed, and comes at most once.</summary>
        public event Action<string>? GameEvent;
        /// <summary>So many events and replies were dropped, because 4 MiB of them were waiting for a poll.</summary>
        public event Action<ulong>? EventsLost;

        private void Raise(in Native.Event happened)
        {
            ref readonly Native.Body body = ref happened.Body;
            Entity entity;
            Chunk? chunk;
            switch (happened.Tag)
            {
                case Native.Tag.Joined:
                    (Status, Session) = (Status.Playing, new Session(body.Joined));
                    Joined?.Invoke(Session);
                    break;
                case Native.Tag.Reconnecting:
                    Status = Status.Reconnecting;
                    Reconnecting?.Invoke(body.Text.Read());
                    break;
                case Native.Tag.Closed:
                    Status = Status.Closed;
                    Closed?.Invoke(body.Closed.Cause, body.Closed.Reason.Read());
                    break;
                case Native.Tag.Entered:
                    entities.Add(body.Number, entity = new Entity(body.Entered));
                    EntityEntered?.Invoke(entity);
                    break;
                case Native.Tag.Moved:
                    (entity = entities[body.Number]).Pose = body.Moved.Pose;
                    EntityMoved?.Invoke(entity);
                    break;
                case Native.Tag.Changed:
                    (entity = entities[body.Number]).PublicJson = body.NumberedJson.Json.Read();
                    EntityChanged?.Invoke(entity);
                    break;
                case Native.Tag.Left:
                    entity = entities[body.Number];
                    entities.Remove(entity.Id);
                    EntityLeft?.Invoke(entity);
                    break;
                case Native.Tag.ChunkSeen:
                    string name = body.Text.Read();
                    if (!chunks.TryGetValue(name, out chunk))
                    {
                        chunks.Add(name, chunk = new Chunk(name, body.ChunkSeen.Chunk.X, body.ChunkSeen.Chunk.Z));
                    }
                    chunk.SceneryJson = body.ChunkSeen.SceneryJson.ReadUnlessEmpty();
                    ChunkSeen?.Invoke(chunk);
                    break;
                case Native.Tag.ChunkForgotten:
                    chunk = chunks[body.Text.Read()];
                    chunks.Remove(chunk.Name);
                    ChunkForgotten?.Invoke(chunk);
                    break;
                case Native.Tag.EntrySet:
                    chunk = chunks[body.Text.Read()];
                    Entry entry = chunk.entries[body.Entry.Object] = new Entry(body.Entry);
                    EntryChanged?.Invoke(chunk, body.Entry.Object, entry);
                    break;
                case Native.Tag.EntryCleared:
                    chunk = chunks[body.Text.Read()];
                    chunk.entries.Remove(body.Entry.Object);
                    EntryChanged?.Invoke(chunk, body.Entry.Object, null);
                    break;
                case Native.Tag.PrivateState:
                    PrivateJson = body.Text.Read();
                    PrivateChanged?.Invoke(PrivateJson);
                    break;
                case Native.Tag.Shown:
                    var (address, json) = (body.Shown.Address.Read(), body.Shown.Json.ReadUnlessEmpty());
                    if (json is null) shown.Remove(address);
                    else shown[address] = json;
                    ShownChanged?.Invoke(address, json);
                    break;
                case Native.Tag.Place:
                    Place = new Place(body.Place);
                    PlaceChanged?.Invoke(Place);
                    break;
                case Native.Tag.DoorOpened:
                    DoorOpened?.Invoke();
                    break;
                case Native.Tag.DoorClosed:
                    DoorClosed?.Invoke();
                    break;
                case Native.Tag.Game:
                    GameEvent?.Invoke(body.Text.Read());
                    break;
                case Native.Tag.Reply:
                    Answer(body.Number, body.NumberedJson.Json.Read());
                    break;
                case Native.Tag.Lost:
                    EventsLost?.Invoke(body.Number);
                    break;
            }
        }
    }
}
