/* Smoke: particles dragged along by rising, swirling air, and a picture of their density.
 *
 * Every floating operation here is correctly rounded, and threads meet only in integer additions,
 * so each device gives the same bits. The host defines WIDTH, HEIGHT, SOURCE, RATE and EDDIES.
 *
 * Lengths are in picture heights, with y upwards from the bottom edge and x from the middle. An
 * array of vectors holds every x, then every y, then every z. */

constexpr uint32_t LIFE = 8 * RATE; /* frames from a particle's birth to its next */
constexpr float STEP = 1.0F / RATE;
constexpr float RISE = 0.115F; /* of the air and its eddies, in a second */
constexpr float DRAG = 0.6F;   /* the part of the air's lead that a particle makes up in a frame */
constexpr float SOURCE_RADIUS = 0.005F;
constexpr float FULL_WEIGHT = 4096; /* what a new particle adds to the density */

struct vector {
    float x, y, z;
};

/* A plane wave that pushes across its own direction, so it stirs the air without squeezing it. */
struct eddy {
    vector turns; /* of its phase, in a unit of length */
    vector push;
    float phase;
};

__device__ eddy eddies[EDDIES];

__device__ inline vector operator+(vector a, vector b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
}

__device__ inline vector operator*(float factor, vector a) {
    return {factor * a.x, factor * a.y, factor * a.z};
}

__device__ inline float dot(vector a, vector b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

__device__ inline vector cross(vector a, vector b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

__device__ inline vector unit(vector a) {
    return 1 / sqrtf(dot(a, a)) * a;
}

__device__ inline float clamp(float value) {
    return value < 0 ? 0 : value > 1 ? 1 : value;
}

/* Close to the sine of so many turns; sinf itself differs between devices. Adding 1.5 * 2^23
 * rounds to a whole number. */
__device__ inline float wave(float turns) {
    const float part = turns - ((turns + 0x1.8p23F) - 0x1.8p23F);
    return part * (8 - 16 * fabsf(part));
}

/* The bits as a number from 0 up to 1. */
__device__ inline float fraction(uint32_t bits) {
    return (float)(bits >> 8) * 0x1p-24F;
}

/* A random fraction, always the same for a key. */
__device__ inline float chance(uint32_t key) {
    for (int round = 0; round < 3; round++) key = (key ^ key >> 15) * 0x9e3779b1U + 1;
    return fraction(key);
}

/* One thread for each eddy. They go from broad and strong to fine and weak. */
__global__ void stir(uint32_t frame) {
    const uint32_t index = threadIdx.x, key = 8 * index + 800;
    float fineness = 1.8F;
    for (uint32_t i = 0; i < index; i++) fineness *= 1.19F;
    const float angle = 0.309F * (float)index;
    const vector along = unit({wave(angle + 0.25F), wave(angle), chance(key) - 0.5F});
    const vector axis = {chance(key + 1) - 0.5F, chance(key + 2) - 0.5F, 0.6F};
    /* The phase counts 2^32 to a turn, so it keeps its precision however long the smoke runs. */
    const float turns_a_second = 0.3F * (chance(key + 3) - 0.5F) - RISE * fineness * along.y;
    const uint32_t phase = frame * (uint32_t)(int32_t)(turns_a_second * STEP * 0x1p32F);
    eddies[index] = {fineness * along, 0.085F / sqrtf(fineness) * unit(cross(along, axis)),
                     fraction(phase) + chance(key + 4)};
}

/* A hot, steady jet at the source, which slows and breaks up as it climbs. */
__device__ inline vector air_at(vector place) {
    vector swirl = {0, 0, 0};
    for (int i = 0; i < EDDIES; i++)
        swirl = swirl + wave(dot(eddies[i].turns, place) + eddies[i].phase) * eddies[i].push;
    const float climb = clamp(2.8F * (place.y - SOURCE));
    const float widening = 1.8F * (1 - climb) - 0.08F;
    const vector draught = {widening * place.x, RISE + 0.03F * (1 - climb), widening * place.z};
    const float calm = clamp(4.5F * (0.98F - place.y)); /* which keeps the smoke in the picture */
    return calm * (draught + (0.01F + 0.99F * climb * climb) * swirl);
}

/* Shares the weight among the four nearest pixels. */
__device__ inline void splat(uint32_t *density, vector place, float weight) {
    const float column = place.x * HEIGHT + 0.5F * (WIDTH - 1), row = (1 - place.y) * HEIGHT - 0.5F;
    if (!(column >= 0 && column < WIDTH - 1 && row >= 0 && row < HEIGHT - 1)) return;
    const int left = (int)column, top = (int)row;
    const float right = column - (float)left, below = row - (float)top;
    uint32_t *pixel = density + top * WIDTH + left;
    atomicAdd(pixel, (uint32_t)(weight * (1 - right) * (1 - below)));
    atomicAdd(pixel + 1, (uint32_t)(weight * right * (1 - below)));
    atomicAdd(pixel + WIDTH, (uint32_t)(weight * (1 - right) * below));
    atomicAdd(pixel + WIDTH + 1, (uint32_t)(weight * right * below));
}

/* Most particles start on a ring, which the air draws out into a tube and folds into veils; they
 * bunch along it, which makes strands. The rest start around it, and become a haze. */
__device__ inline vector birthplace(uint32_t index) {
    /* Multiples of the golden ratio and of the root of 2 spread more evenly than chance does. */
    const float golden = fraction(index * 0x9e3779b9U), root = fraction(index * 0x6a09e667U);
    const float angle = golden + 0.02F * wave(5 * golden + 0.1F);
    const float radius = SOURCE_RADIUS * (index % 3 ? 1 : 0.2F + 1.15F * root);
    return {radius * wave(angle), SOURCE, radius * wave(angle + 0.25F)};
}

/* Particles are born in turn, evenly in time, and wait at the source until their first birth. */
__global__ void drift(float *places, float *velocities, uint32_t count, uint32_t frame,
                      uint32_t *density) {
    const uint32_t threads = gridDim.x * blockDim.x;
    const uint32_t share = (count + threads - 1) / threads * blockDim.x; /* of each block */
    const uint32_t end = min(count, (blockIdx.x + 1) * share);
    for (uint32_t i = blockIdx.x * share + threadIdx.x; i < end; i += blockDim.x) {
        const float birth = (float)i / (float)count * (LIFE - 0x1p-10F);
        const uint32_t birth_frame = (uint32_t)birth;
        const bool waiting = frame < birth_frame;
        const uint32_t age = waiting ? 0 : (frame - birth_frame) % LIFE;
        const float head_start = 1 - (birth - (float)birth_frame);
        vector place, velocity = {0, 0, 0};
        if (age) {
            place = {places[i], places[count + i], places[2 * count + i]};
            velocity = {velocities[i], velocities[count + i], velocities[2 * count + i]};
            velocity = (1 - DRAG) * velocity + DRAG * air_at(place);
            place = place + STEP * velocity;
        } else {
            place = birthplace(i);
            if (!waiting) velocity = air_at(place);
            place = place + head_start * STEP * velocity;
        }
        places[i] = place.x, places[count + i] = place.y, places[2 * count + i] = place.z;
        velocities[i] = velocity.x, velocities[count + i] = velocity.y;
        velocities[2 * count + i] = velocity.z;
        const float spent = ((float)age + head_start) / LIFE;
        if (!waiting) splat(density, place, FULL_WEIGHT * clamp(2.5F * (1 - spent)));
    }
}

/* A weighted mean of the pixels within `radius` steps, of which `before` and `after` exist. */
template <typename T>
__device__ inline float blur(const T *pixel, int step, int before, int after, float radius) {
    float sum = radius * (float)*pixel, weights = radius;
    for (int i = 1; (float)i < radius; i++) {
        const float weight = radius - (float)i;
        if (i <= before) sum += weight * (float)pixel[-i * step];
        if (i <= after) sum += weight * (float)pixel[i * step];
        weights += 2 * weight;
    }
    return sum / weights;
}

/* Smoke spreads as it climbs, and fewer particles need a wider blur to hide the speckle. */
__device__ inline float blur_radius(int row, uint32_t count) {
    const float spread = 1 + 1400 / sqrtf((float)count + 16384);
    return 1.2F + spread * (float)(HEIGHT - row) / HEIGHT;
}

/* Here and in `shade`, a block takes whole rows. */
__global__ void soften(const uint32_t *density, uint32_t count, float *softened) {
    for (int row = blockIdx.x; row < HEIGHT; row += gridDim.x) {
        const float radius = blur_radius(row, count);
        for (int column = threadIdx.x; column < WIDTH; column += blockDim.x) {
            const int i = row * WIDTH + column;
            softened[i] = blur(density + i, 1, column, WIDTH - 1 - column, radius);
        }
    }
}

/* Thin smoke is blue and thick smoke white, over black. A pixel is 0x00RRGGBB. */
__global__ void shade(const float *softened, uint32_t count, uint32_t *picture) {
    const float exposure = 0.13F * HEIGHT * HEIGHT / FULL_WEIGHT / (float)count;
    for (int row = blockIdx.x; row < HEIGHT; row += gridDim.x) {
        const float radius = blur_radius(row, count);
        for (int column = threadIdx.x; column < WIDTH; column += blockDim.x) {
            const int i = row * WIDTH + column;
            const float depth = exposure * blur(softened + i, WIDTH, row, HEIGHT - 1 - row, radius);
            const float light = depth / (1 + depth);
            picture[i] = (uint32_t)(light * (190 + 55 * light)) << 16 |
                         (uint32_t)(light * (220 + 27 * light)) << 8 | (uint32_t)(light * 255);
        }
    }
}
