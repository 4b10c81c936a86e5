public class Sizes {
    public static final int SCALE = 3;

    interface Inner {
        int SEED = Integer.MAX_VALUE + SCALE;
    }

    protected int twice(int size) { return 2 * size; }
}
