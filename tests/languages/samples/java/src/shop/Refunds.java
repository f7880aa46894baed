package shop;

class Refunds {
    static int refund(int amount) {
        return -amount; // @unloaded
    }
}
