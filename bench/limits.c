// Prints this machine's limits with OMP_NUM_THREADS threads: the bytes that it reads from memory in a second,
// and its products of 8-bit numbers in a second, with the widest vector instructions that it has.
// Build it with -O3 -march=native -fopenmp.

#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#define REGISTER "+v"
#else
#include <arm_neon.h>
#define REGISTER "+w"
#endif

#if defined(__AVX512VNNI__)
typedef __m512i Vector;
#define ADD_DOTS _mm512_dpbusd_epi32
#elif defined(__AVX512BW__)
typedef __m512i Vector;
#define ADD_DOTS(sum, a, b) _mm512_add_epi16(sum, _mm512_maddubs_epi16(a, b))
#elif defined(__AVXVNNI__)
typedef __m256i Vector;
#define ADD_DOTS _mm256_dpbusd_avx_epi32
#elif defined(__AVX2__)
typedef __m256i Vector;
#define ADD_DOTS(sum, a, b) _mm256_add_epi16(sum, _mm256_maddubs_epi16(a, b))
#elif defined(__ARM_FEATURE_DOTPROD)
typedef int32x4_t Vector;
#define ADD_DOTS(sum, a, b) vdotq_s32(sum, (int8x16_t)(a), (int8x16_t)(b))
#else
#error "the peak rate is known only for AVX2, AVX-512 and Arm's dot products"
#endif

// Enough sums to hide an instruction's latency, and few enough to stay in registers.
enum { SUMS = 12, TURNS = 20000000, TRIES = 7, STREAMS = 8, LINE = 64 };
static const size_t BYTES = (size_t)1 << 31;

// Each thread reads several stretches at once, which keeps more requests in flight than one does.
static double bytes_a_second(const char *memory) {
    double began = omp_get_wtime();
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (size_t at = 0; at < BYTES / STREAMS; at += LINE) {
        for (size_t stream = 0; stream < STREAMS; stream++) {
            const char *line = memory + stream * (BYTES / STREAMS) + at;
            __builtin_prefetch(line + 16 * LINE, 0, 2);
            sum += *(volatile const uint64_t *)line;
        }
    }
    return BYTES / (omp_get_wtime() - began);
}

static double products_a_second(void) {
    double began = omp_get_wtime();
#pragma omp parallel
    {
        Vector sums[SUMS] = {0}, a = {0}, b = {0};
        for (int turn = 0; turn < TURNS; turn++) {
#pragma GCC unroll 12
            for (int at = 0; at < SUMS; at++) {
                // The compiler must not see that the products are all the same, and unused.
                __asm__ volatile("" : REGISTER(a));
                Vector sum = ADD_DOTS(sums[at], a, b);
                __asm__ volatile("" : REGISTER(sum));
                sums[at] = sum;
            }
        }
    }
    return (double)omp_get_max_threads() * TURNS * SUMS * sizeof(Vector) / (omp_get_wtime() - began);
}

int main(void) {
    char *memory = malloc(BYTES);
    if (!memory) return 1;
    memset(memory, 1, BYTES);
    double bytes = 0, products = 0;
    for (int turn = 0; turn < TRIES; turn++) {
        double read = bytes_a_second(memory), multiplied = products_a_second();
        if (read > bytes) bytes = read;
        if (multiplied > products) products = multiplied;
    }
    printf("%.0f %.0f\n", bytes, products);
}
