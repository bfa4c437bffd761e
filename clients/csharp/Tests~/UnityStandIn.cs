// Just enough for the sample to compile, so that it keeps up with the library. It proves nothing about Unity.

namespace UnityEngine;

public class MonoBehaviour { protected static void Destroy(GameObject target) { } }

public class GameObject
{
    public Transform transform;
    public static GameObject CreatePrimitive(PrimitiveType type) => new();
}

public class Transform { public Vector3 position; }

public record struct Vector3(float x, float y, float z)
{
    public static Vector3 Lerp(Vector3 from, Vector3 to, float share) => to;
}

public enum PrimitiveType { Capsule }

public static class Time { public static float deltaTime; }

public static class Debug { public static void Log(object message) { } }
