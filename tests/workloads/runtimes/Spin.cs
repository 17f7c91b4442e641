// Spins in innerLoop under outerCall for the given number of seconds.
using System;
using System.Runtime.CompilerServices;

static class Spin {
    static volatile int sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void innerLoop(int count) {
        for (int i = 0; i < count; i++) sink = sink * 31 + i;
    }

    static void outerCall(double seconds) {
        for (long end = Environment.TickCount64 + (long)(seconds * 1000); Environment.TickCount64 < end;) innerLoop(10000000);
    }

    static void Main(string[] arguments) {
        Console.WriteLine("ready");
        double seconds = double.Parse(arguments[0], System.Globalization.CultureInfo.InvariantCulture);
        _ = new Lazy<object>(() => { outerCall(seconds); return null; }).Value; // through precompiled code
    }
}
