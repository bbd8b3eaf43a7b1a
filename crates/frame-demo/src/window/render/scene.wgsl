// Everything in the scene. Colours are as they are shown, with no gamma step. `GRID`, the number of
// heights along a side of the ground, is appended to this file.

struct Globals {
    to_clip: mat4x4f,
    from_clip: mat4x4f,
    element_colours: array<vec4f, 4>,
    eye: vec3f,
    body_scale: f32,
    ground_corner: vec2f,
    ground_cell: f32,
    joints: u32,
}

@group(0) @binding(0) var<uniform> globals: Globals;
@group(0) @binding(1) var<storage> heights: array<f32>;
// Each column holds a row of a skinning matrix, so a point goes on the left.
@group(0) @binding(2) var<storage> matrices: array<mat3x4f>;

struct Instance {
    @location(0) position: vec3f,
    @location(1) radius: f32,
    @location(2) velocity: vec3f,
    @location(3) tint: u32,
}

struct BodyVertex {
    @location(4) position: vec3f,
    @location(5) joint: u32,
    @location(6) part: u32,
}

struct Point {
    @builtin(position) clip: vec4f,
    @location(0) world: vec3f,
    @location(1) colour: vec3f,
}

const SUN = vec3f(0.48, 0.8, 0.36);
const MIST = vec3f(0.74, 0.82, 0.88);
const ZENITH = vec3f(0.33, 0.54, 0.82);
const TAU = 6.2831853;

fn point(world: vec3f, colour: vec3f) -> Point {
    return Point(globals.to_clip * vec4f(world, 1.0), world, colour);
}

// A corner of the two triangles of the unit square.
fn corner(vertex: u32) -> vec2u {
    return vec2u((0x32u >> vertex) & 1u, (0x2cu >> vertex) & 1u);
}

@vertex
fn sky(@builtin(vertex_index) vertex: u32) -> Point {
    let clip = vec4f(vec2f(corner(vertex)) * 4.0 - 1.0, 0.9, 1.0);
    let world = globals.from_clip * clip;
    return Point(clip, world.xyz / world.w, vec3f());
}

@fragment
fn sky_colour(at: Point) -> @location(0) vec4f {
    return vec4f(mix(MIST, ZENITH, saturate(2.5 * normalize(at.world - globals.eye).y)), 1.0);
}

fn height(at: vec2i) -> f32 {
    let inside = vec2u(clamp(at, vec2i(0), vec2i(i32(GRID) - 1)));
    return heights[inside.y * GRID + inside.x];
}

fn ground_height(at: vec2f) -> f32 {
    let cells = (at - globals.ground_corner) / globals.ground_cell;
    let first = vec2i(floor(cells));
    let t = fract(cells);
    let near = mix(height(first), height(first + vec2i(1, 0)), t.x);
    return mix(near, mix(height(first + vec2i(0, 1)), height(first + 1), t.x), t.y);
}

fn grass(height: f32) -> vec3f {
    return mix(vec3f(0.25, 0.39, 0.24), vec3f(0.42, 0.53, 0.29), saturate(0.5 + height));
}

// Each instance is one row of cells.
@vertex
fn ground(@builtin(vertex_index) vertex: u32, @builtin(instance_index) row: u32) -> Point {
    let at = vec2i(vec2u(vertex / 6u, row) + corner(vertex % 6u));
    let slope = vec2f(
        height(at + vec2i(1, 0)) - height(at - vec2i(1, 0)),
        height(at + vec2i(0, 1)) - height(at - vec2i(0, 1)),
    ) / (2.0 * globals.ground_cell);
    let place = globals.ground_corner + vec2f(at) * globals.ground_cell;
    return point(vec3f(place.x, height(at), place.y), grass(height(at)) * (1.0 - dot(slope, SUN.xz)));
}

fn skinned(instance: Instance, vertex: BodyVertex, index: u32) -> vec3f {
    let world = vec4f(vertex.position, 1.0) * matrices[index * globals.joints + vertex.joint];
    return instance.position + (world - instance.position) * globals.body_scale;
}

@vertex
fn character(instance: Instance, vertex: BodyVertex, @builtin(instance_index) index: u32) -> Point {
    let hue = fract(f32(instance.tint % 1024u) * 0.618);
    let cloth = 0.56 + 0.3 * cos(TAU * (hue + vec3f(0.0, 0.33, 0.67)));
    var colours = array(cloth, mix(cloth, vec3f(0.95), 0.3), vec3f(0.98, 0.84, 0.7));
    return point(skinned(instance, vertex, index), colours[vertex.part]);
}

// The body again, laid on the ground away from the sun.
@vertex
fn shadow(instance: Instance, vertex: BodyVertex, @builtin(instance_index) index: u32) -> Point {
    let world = skinned(instance, vertex, index);
    let at = world.xz - SUN.xz / SUN.y * (world.y - instance.position.y);
    let y = ground_height(at);
    return point(vec3f(at.x, y, at.y), grass(y) * 0.68);
}

// A boulder with five sides: a cap, and a skirt down to the ground.
@vertex
fn prop(instance: Instance, @builtin(vertex_index) vertex: u32) -> Point {
    var step = corner(vertex % 9u % 6u);
    if vertex % 9u >= 6u {
        step = vec2u(vertex % 9u % 2u, vertex % 9u / 8u + 1u);
    }
    var rings = array(vec2f(1.0, -0.3), vec2f(0.75, 0.5), vec2f(0.0, 0.75));
    let side = f32((vertex / 9u + step.x) % 5u);
    let angle = TAU * side / 5.0 + f32(instance.tint);
    let ring = rings[step.y] * (1.0 + 0.2 * sin(7.0 * angle) * rings[step.y].x);
    let offset = vec3f(cos(angle) * ring.x, ring.y, sin(angle) * ring.x);
    return point(instance.position + offset * instance.radius * 0.33, vec3f(0.56, 0.57, 0.54));
}

// A diamond that faces the eye, and reaches `along` ahead of its centre.
fn diamond(vertex: u32, centre: vec3f, along: vec3f, width: f32) -> vec3f {
    let at = vec2f(corner(vertex));
    let across = normalize(cross(along, centre - globals.eye)) * width;
    return centre + along * (at.x + at.y - 1.0) + across * (at.x - at.y);
}

@vertex
fn projectile(instance: Instance, @builtin(vertex_index) vertex: u32) -> Point {
    // One that flies past the eye would fill the picture, so it shrinks away.
    let size = saturate(distance(instance.position, globals.eye) / 12.0 - 0.15);
    let world = diamond(vertex, instance.position, instance.velocity * 0.018 * size, 0.035 * size);
    return point(world, globals.element_colours[instance.tint].rgb);
}

@vertex
fn spark(@location(0) centre: vec3f, @location(1) bits: u32, @builtin(vertex_index) vertex: u32) -> Point {
    let life = f32(bits >> 8u) / 255.0;
    let size = 0.015 + 0.035 * life;
    let colour = mix(globals.element_colours[bits & 3u].rgb, vec3f(1.0), 0.6 * life * life);
    return point(diamond(vertex, centre, vec3f(0.0, size, 0.0), size), colour);
}

// The mist is complete at the edge of the ground.
fn in_mist(colour: vec3f, world: vec3f) -> vec4f {
    let far = distance(world.xz, globals.eye.xz) / (f32(GRID / 2u - 1u) * globals.ground_cell);
    return vec4f(mix(colour, MIST, smoothstep(0.15, 1.0, far)), 1.0);
}

@fragment
fn misted(at: Point) -> @location(0) vec4f {
    return in_mist(at.colour, at.world);
}

// Lights each triangle by its own plane, so that no normal needs skinning.
@fragment
fn faceted(at: Point) -> @location(0) vec4f {
    let normal = normalize(cross(dpdy(at.world), dpdx(at.world)));
    return in_mist(at.colour * (0.76 + 0.3 * dot(normal, SUN)), at.world);
}
