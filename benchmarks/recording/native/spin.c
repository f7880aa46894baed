#include <stdio.h>
#include <stdlib.h>

static long square(long number) {
    return number * number;
}

int main(int count, char **words) {
    long total = 0, rounds = atol(words[count - 1]);
    for (long number = 0; number < rounds; number++) {
        total += square(number) % 7;
    }
    printf("%ld\n", total);
    return 0;
}
