// Added to the library for the test. A call into C that is not blittable then throws.

[assembly: System.Runtime.CompilerServices.DisableRuntimeMarshalling]

namespace System.Runtime.CompilerServices
{
    [AttributeUsage(AttributeTargets.Assembly)]
    internal sealed class DisableRuntimeMarshallingAttribute : Attribute { }
}
