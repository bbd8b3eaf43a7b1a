// One thread for each recent hit. The GPU arena's functions are appended to this file.

struct Burst {
    position: vec3f,
    age: f32,
    damage: u32,
    element: u32,
}

struct Draw {
    vertices: u32,
    instances: atomic<u32>,
}

@group(0) @binding(0) var<uniform> burst_count: u32;
@group(0) @binding(1) var<storage> bursts: array<Burst>;
@group(0) @binding(2) var<storage, read_write> draw: Draw;

const SPARK_BYTES = 16u;
const SECONDS = 0.75;

// Steps `state`, and gives a number from 0 to 1.
fn random(state: ptr<function, u32>) -> f32 {
    *state = (*state ^ (*state >> 15u)) * 0x2c1b3c6du + 0x9e3779b9u;
    return f32(*state >> 8u) / 16777216.0;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= burst_count {
        return;
    }
    let burst = bursts[id.x];
    // A harder hit has more sparks, and they die one by one, the last first.
    let born = f32(6u + burst.damage / 6u);
    let alive = u32(ceil(born * (1.0 - burst.age)));
    let block = arena_alloc(alive * SPARK_BYTES, SPARK_BYTES);
    if !block.ok {
        // This hit has no sparks in this frame. The arena will have grown in a few frames.
        return;
    }
    atomicMax(&draw.instances, (block.offset + block.size) / SPARK_BYTES);

    var seed = bitcast<u32>(burst.position.x) ^ bitcast<u32>(burst.position.z);
    let time = burst.age * SECONDS;
    for (var spark = 0u; spark < alive; spark++) {
        let around = 6.2832 * random(&seed);
        let speed = 0.5 + 2.0 * random(&seed);
        let velocity = vec3f(cos(around) * speed, 3.0 * random(&seed), sin(around) * speed);
        let at = burst.position + (velocity - vec3f(0.0, 3.0 * time, 0.0)) * time;
        let life = 1.0 - burst.age / (1.0 - f32(spark) / born);
        arena_store(block, 4u * spark, bitcast<u32>(at.x));
        arena_store(block, 4u * spark + 1u, bitcast<u32>(at.y));
        arena_store(block, 4u * spark + 2u, bitcast<u32>(at.z));
        arena_store(block, 4u * spark + 3u, (u32(255.0 * saturate(life)) << 8u) | burst.element);
    }
}
