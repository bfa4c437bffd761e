// Plays the tests' bazaar. tests/cluster/engines.rs runs it, and says what the arguments are.

using System.Runtime.CompilerServices;
using Leasehold;

var (urls, token, silentUrl, deadUrl) = (args[0], args[1], args[2], args[3]);

using (var waiting = Player.ConnectAsGuest(silentUrl, "waiting"))
{
    Throws<ArgumentNullException>(() => waiting.Send(null));
    foreach (string bad in new[] { "{", "1\0 2", "\"\ud800\"", $"\"{new string('x', 1023)}\"" })
    {
        Throws<ArgumentException>(() => waiting.Send(bad));
    }
    var unanswered = waiting.AskAsync("1");
    for (ulong number = 2; number <= 256; number++) Check(waiting.Send("1") == number);
    Check(waiting.Send("1") is null);
    Throws<InvalidOperationException>(() => waiting.AskAsync("1"));
    waiting.Poll();
    Check(waiting.Status == Status.Connecting && waiting.Avatar is null && !unanswered.IsCompleted);
    waiting.Dispose();
    Check(unanswered.IsCompleted && unanswered.Result is null);
    Throws<ObjectDisposedException>(waiting.Poll);
}
Check(End(Player.ConnectAsGuest(deadUrl, "lost")).Cause == CloseCause.Unreachable);
Check(End(Player.ConnectWithToken(urls, "forged")) is (CloseCause.Refused, { Length: > 0 }));

using var zoe = Player.ConnectAsGuest(urls, "Zoë");
var heard = new List<string>();
zoe.Joined += _ => heard.Add("joined");
zoe.Reconnecting += _ => heard.Add("reconnecting");
zoe.GameEvent += heard.Add;
zoe.EntityLeft += entity => heard.Add($"{entity.Player ?? entity.Kind} left");
zoe.EntryChanged += (chunk, number, entry) => heard.Add($"{chunk.Name} {number} {entry?.Value}");
zoe.ChunkForgotten += chunk => heard.Add($"{chunk.Name} forgotten");
Until(zoe, () => zoe.Avatar != null && heard.Contains("overworld/-1,0 9 5"));
Check(zoe.Session is { Player: "guest:Zoë", ChunkSize: 16, ViewRadius: 32, TickHz: 20 });
Check(zoe.Avatar is { Player: "guest:Zoë", PublicJson: "null" });
Check(zoe.Place is { Space: "overworld", Region.Length: > 0, Map: null, IsAsleep: false, Origin: (0, 0) });
var west = zoe.Chunks["overworld/-1,0"];
Check(west is { X: -1, Z: 0, SceneryJson: null } && west.Entries[9] is { Version: > 0, Payload: [97, 0, 255] });
Check(west.Entries[9].ExpiresAtMs > zoe.ServerTimeMs && zoe.ServerTimeMs > 0);

Check(Ask(zoe, """{"Reply": "grüß 🌍"}""") == "\"grüß 🌍\"");
Check(Ask(zoe, """{"Coins": 3}""") is null && zoe.Committed == 2 && zoe.Applied == 2);
Check(zoe.PrivateJson.Contains("\"coins\":3"));
zoe.Send("""{"All": [{"Join": "square"}, {"Spawn": {"kind": "cart", "at": [3, 2, 1], "velocity": [0.1, 0, 0], "radius": 0, "is_transient": true}}]}""");
Until(zoe, () => zoe.Entities.Values.Any(seen => seen is { Kind: "cart", Player: null, Pose: { X: > 3.05, Y: 2, Z: 1 } }));

using var bob = Player.ConnectWithToken(urls, token);
bob.RenewToken(token);
bob.EntityEntered += _ => throw new FormatException();
Throws<FormatException>(() => Until(bob, () => false));
Throws<FormatException>(() => Until(bob, () => false));
Throws<FormatException>(() => Until(bob, () => false));
Check(bob.Entities.Count == 3);
Ask(bob, """{"All": [{"Gems": 7}, {"Show": ["guest:Zoë"]}, {"Say": ["square", "hello"]}]}""");
string purse = $"entity/{bob.Session.AvatarId}";
Until(zoe, () => heard.Contains("\"hello\"") && zoe.Shown.ContainsKey(purse) && zoe.Entities.Count == 3);
Check(zoe.Shown[purse].Contains("\"gems\":7"));
bob.Send("""{"Show": []}""");
Until(zoe, () => zoe.Shown.Count == 0);
bob.Leave();
Check(bob.Send("1") is null && End(bob).Cause == CloseCause.Left);
Until(zoe, () => heard.Contains("bob left"));

Console.WriteLine("clear the entry");
Until(zoe, () => heard.Contains("overworld/-1,0 9 ") && west.Entries.Count == 0);

heard.Clear();
Console.WriteLine("kill the gateway");
Until(zoe, () => heard.Contains("reconnecting"));
Check(Ask(zoe, """{"Coins": 1}""") is null && zoe.PrivateJson.Contains("\"coins\":4"));
Check(zoe.Status == Status.Playing && heard.Contains("joined"));
zoe.Send("""{"Teleport": [500, 0, 0]}""");
Until(zoe, () => heard.Contains("overworld/-1,0 forgotten") && zoe.Avatar?.Pose.X == 500);

using var again = Player.ConnectAsGuest(urls, "Zoë");
Check(End(zoe).Cause == CloseCause.Replaced);
again.Joined += _ => again.Dispose();
again.PlaceChanged += _ => throw new Exception("an event came after Dispose");
Until(again, () => again.Status == Status.Closed);

static void Check(bool holds, [CallerArgumentExpression(nameof(holds))] string what = "")
{
    if (!holds) throw new Exception($"this does not hold: {what}");
}

static void Throws<T>(Action action) where T : Exception
{
    try { action(); } catch (T) { return; }
    throw new Exception($"no {typeof(T)} was thrown");
}

static void Until(Player player, Func<bool> holds, [CallerArgumentExpression(nameof(holds))] string what = "")
{
    for (long deadline = Environment.TickCount64 + 120_000; !holds(); Thread.Sleep(2))
    {
        Check(Environment.TickCount64 < deadline, what);
        player.Poll();
    }
}

static string Ask(Player player, string json)
{
    var reply = player.AskAsync(json);
    Until(player, () => reply.IsCompleted);
    return reply.Result;
}

static (CloseCause Cause, string Reason) End(Player player)
{
    (CloseCause, string)? end = null;
    player.Closed += (cause, reason) => end = (cause, reason);
    using (player) Until(player, () => end != null);
    return end.Value;
}
