using System.Diagnostics;
using System.Reflection;
using System.Reflection.Emit;
using System.Text.RegularExpressions;

namespace Warpfold.Tests;

/// <summary>Has the C++ compiler compare what the binding declares with the library's headers.</summary>
internal static class Header
{
    private static readonly Assembly Binding = typeof(Reduce).Assembly;

    /// <summary>The names in C that don't follow from .NET's.</summary>
    private static readonly Dictionary<string, string> Spellings = new()
    {
        ["NativeProgress"] = "wf_ladder_progress",
        ["Operation.Variance"] = "WF_VAR",
        ["Operation.StandardDeviation"] = "WF_STD",
        ["Operation.SumOfSquares"] = "WF_SUMSQ",
        ["Operation.ArgMin"] = "WF_ARGMIN",
        ["Operation.ArgMax"] = "WF_ARGMAX",
        ["ElementType.Boolean"] = "WF_BOOL",
        ["Status.Ok"] = "WF_OK",
    };

    private static readonly Dictionary<string, string> EnumPrefixes = new()
    {
        ["Operation"] = "WF_",
        ["ElementType"] = "WF_",
        ["Direction"] = "WF_",
        ["ResultKind"] = "WF_RESULT_",
        ["DeviceKind"] = "WF_DEVICE_",
        ["Status"] = "WF_ERROR_",
        ["LadderSweep"] = "WF_SWEEP_",
    };

    [Test]
    private static void StructLayouts() => Holds(
        from type in Binding.GetTypes()
        where type.IsValueType && type.Name.StartsWith("Native", StringComparison.Ordinal)
        let name = Spellings.GetValueOrDefault(type.Name) ?? "wf_" + Snake(type.Name["Native".Length..])
        from claim in type.GetFields()
            .Select(field => $"offsetof({name}, {Snake(field.Name)}) == {Offset(field)} && "
                + $"sizeof({name}::{Snake(field.Name)}) == {Size(field.FieldType)}")
            .Append($"sizeof({name}) == {Size(type)}")
        select claim);

    [Test]
    private static void Constants() => Holds(
        Binding.GetTypes().Where(type => type.IsEnum && EnumPrefixes.ContainsKey(type.Name))
            .SelectMany(type => type.GetFields(BindingFlags.Public | BindingFlags.Static))
            .Select(field => $"{ConstantName(field)} == {field.GetRawConstantValue()}")
            .Append($"WF_MAX_RANK == {ArrayView.MaxRank} && WF_RUNG_COUNT == {Ladder.RungCount}")
            .Append($"WF_KEEP_STATS == {Accumulator.Statistics.Sum(each => 1L << (int)each)}"));

    [Test]
    private static void FunctionArguments() => Holds(
        from method in Binding.GetType("Warpfold.Interop.Native")!.GetMethods()
        where method.Name.StartsWith("wf_", StringComparison.Ordinal)
        let sizes = string.Join(", ", method.GetParameters().Select(each => Size(each.ParameterType)))
        select $"std::is_same<decltype(arguments({method.Name})), sizes<{sizes}>>::value");

    private static string ConstantName(FieldInfo field)
    {
        string owner = field.DeclaringType!.Name;
        // Int8 is I8, and BFloat16 is BF16.
        string name = owner == nameof(ElementType)
            ? Regex.Replace(field.Name, "[a-z]", "").Replace("UI", "U", StringComparison.Ordinal)
            : Snake(field.Name).ToUpperInvariant();
        return Spellings.GetValueOrDefault($"{owner}.{field.Name}") ?? EnumPrefixes[owner] + name;
    }

    private static string Snake(string name) => Regex.Replace(name, "(?<=.)[A-Z]", "_$0").ToLowerInvariant();

    public static int Size(Type type) => type.IsValueType ? Run(code => code.Emit(OpCodes.Sizeof, type)) : nint.Size;

    /// <summary>In managed memory, which the binding passes as it is; Marshal.OffsetOf is of a copy.</summary>
    private static int Offset(FieldInfo field) => Run(code =>
    {
        LocalBuilder value = code.DeclareLocal(field.DeclaringType!);
        code.Emit(OpCodes.Ldloca, value);
        code.Emit(OpCodes.Ldflda, field);
        code.Emit(OpCodes.Ldloca, value);
        code.Emit(OpCodes.Sub);
    });

    private static int Run(Action<ILGenerator> write)
    {
        var method = new DynamicMethod("Measure", typeof(int), [], typeof(Header).Module, skipVisibility: true);
        ILGenerator code = method.GetILGenerator();
        write(code);
        code.Emit(OpCodes.Conv_I4);
        code.Emit(OpCodes.Ret);
        return (int)method.Invoke(null, null)!;
    }

    private static void Holds(IEnumerable<string> claims)
    {
        string[] lines = [.. claims.Select(claim => $"static_assert({claim}, \"{claim}\");")];
        Check.True(lines.Length > 1);
        string[] arguments = ["-fsyntax-only", "-I", AppContext.BaseDirectory, "-x", "c++", "-"];
        using Process compiler = Process.Start(
            new ProcessStartInfo("c++", arguments) { RedirectStandardInput = true, RedirectStandardError = true })!;
        compiler.StandardInput.Write($$"""
            #include <cstddef>
            #include <type_traits>
            #include "warpfold_ladder.h"
            template <std::size_t...> struct sizes;
            template <class R, class... A> sizes<sizeof(A)...> arguments(R (*)(A...));
            {{string.Join('\n', lines)}}
            """);
        compiler.StandardInput.Close();
        string errors = compiler.StandardError.ReadToEnd();
        compiler.WaitForExit();
        Check.True(compiler.ExitCode == 0, errors);
    }
}
