/** Spins in innerLoop under outerCall for the given number of seconds. */
public class Spin {
    static volatile int sink;

    static void innerLoop(int count) {
        for (int i = 0; i < count; i++) sink = sink * 31 + i;
    }

    static void outerCall(double seconds) {
        for (long end = System.nanoTime() + (long) (seconds * 1e9); System.nanoTime() < end;) innerLoop(10000000);
    }

    public static void main(String[] arguments) {
        innerLoop(10000000);
        System.out.println("ready");
        outerCall(Double.parseDouble(arguments[0]));
    }
}
