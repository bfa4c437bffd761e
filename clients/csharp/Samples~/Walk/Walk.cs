using System;
using System.Collections.Generic;
using Leasehold;
using UnityEngine;

/// <summary>Add it to an empty object while `leasehold dev` runs, and set its direction in the inspector.</summary>
public sealed class Walk : MonoBehaviour
{
    public string urls = "ws://127.0.0.1:7700";
    public string guest = "Ada";
    public Vector3 direction;

    private readonly Dictionary<Entity, GameObject> bodies = new();
    private Player player;
    private Vector3 sentDirection;

    private void OnEnable()
    {
        player = Player.ConnectAsGuest(urls, guest);
        player.EntityEntered += entity =>
        {
            bodies[entity] = GameObject.CreatePrimitive(PrimitiveType.Capsule);
            bodies[entity].transform.position = PositionOf(entity);
        };
        player.EntityLeft += entity =>
        {
            Destroy(bodies[entity]);
            bodies.Remove(entity);
        };
        player.Closed += (cause, reason) => Debug.Log($"{cause}: {reason}");
    }

    private void Update()
    {
        player.Poll();
        if (!direction.Equals(sentDirection))
        {
            // In some languages a number is written with a comma.
            string move = FormattableString.Invariant($"{{\"move\": {{\"x\": {direction.x}, \"z\": {direction.z} }} }}");
            if (player.Send(move) != null) sentDirection = direction;
        }
        // Poses come once a tick at most, so each body glides towards its latest.
        float share = 1 - MathF.Exp(-15 * Time.deltaTime);
        foreach (var (entity, body) in bodies)
        {
            body.transform.position = Vector3.Lerp(body.transform.position, PositionOf(entity), share);
        }
    }

    private void OnDisable()
    {
        player.Dispose();
        foreach (GameObject body in bodies.Values) Destroy(body);
        bodies.Clear();
        sentDirection = default;
    }

    private static Vector3 PositionOf(Entity entity) =>
        new((float)entity.Pose.X, (float)entity.Pose.Y, (float)entity.Pose.Z);
}
