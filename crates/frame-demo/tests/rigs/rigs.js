// Writes the test rigs beside this script. The compressed ones come from the tools that people use.

import { execSync } from "node:child_process";
import { writeFileSync } from "node:fs";

import { Document, NodeIO } from "@gltf-transform/core";
import { ALL_EXTENSIONS, EXTMeshoptCompression, KHRDracoMeshCompression } from "@gltf-transform/extensions";
import draco from "draco3dgltf";
import { MeshoptEncoder } from "meshoptimizer";
import { Euler, Matrix4, Quaternion } from "three";

process.chdir(import.meta.dirname);

const turn = (x, y, z) => new Quaternion().setFromEuler(new Euler(x, y, z)).toArray();
const negated = (vector) => vector.map((part) => -part);
const evenly = (keys, seconds) => Array.from({ length: keys }, (_, key) => (key * seconds) / (keys - 1));

/** A document with one scene and one buffer, and short ways to add to it. */
class Rig {
  document = new Document();
  buffer = this.document.createBuffer();
  scene = this.document.createScene();

  node(name, parent, translation = [0, 0, 0], rotation = [0, 0, 0, 1], scale = [1, 1, 1]) {
    const node = this.document.createNode(name).setTranslation(translation).setRotation(rotation).setScale(scale);
    parent.addChild(node);
    return node;
  }

  accessor(type, numbers, Numbers = Float32Array) {
    return this.document.createAccessor().setType(type).setArray(Numbers.from(numbers.flat())).setBuffer(this.buffer);
  }

  /** `values` is a list of vectors, or an accessor. */
  channel(clip, node, path, interpolation, times, values) {
    const output = Array.isArray(values) ? this.accessor(`VEC${values[0].length}`, values) : values;
    const sampler = this.document.createAnimationSampler();
    sampler.setInput(this.accessor("SCALAR", times)).setOutput(output).setInterpolation(interpolation);
    const channel = this.document.createAnimationChannel();
    clip.addSampler(sampler).addChannel(channel.setTargetNode(node).setTargetPath(path).setSampler(sampler));
  }
}

/** A skinned biped with the quirks of exported characters. */
function walker() {
  const rig = new Rig();
  const { document } = rig;
  // Above the skeleton is a node that converts from centimetres with Z up.
  const armature = rig.node("Armature", rig.scene, [0, 0, 0], turn(-Math.PI / 2, 0, 0), [0.01, 0.01, 0.01]);
  const hips = rig.node("Hips", armature, [0, 0, 95]);
  // This node is between two joints without being one.
  const belt = rig.node("Belt", hips, [0, 2, 8], turn(0.1, 0, 0));
  const spine = rig.node("Spine", belt, [0, 0, 12]);
  const head = rig.node("Head", spine, [0, 1, 45], turn(0, 0, 0.2));
  const limb = (upperName, lowerName, parent, [x, y, z]) =>
    [["L", 1], ["R", -1]].map(([side, sign]) => {
      const upper = rig.node(`${upperName}.${side}`, parent, [sign * x, y, z], turn(0, sign * 0.1, 0));
      return { sign, upper, lower: rig.node(`${lowerName}.${side}`, upper, [0, 0, -45]) };
    });
  const legs = limb("Thigh", "Shin", hips, [10, 0, -5]);
  const arms = limb("Arm", "Hand", spine, [20, 0, 30]);

  // Children come before their parents in the skin.
  const joints = [...[...arms, ...legs].flatMap(({ upper, lower }) => [lower, upper]), head, spine, hips];
  const inverseBind = (joint) => new Matrix4().fromArray(joint.getWorldMatrix()).invert().toArray();
  const skin = document.createSkin().setInverseBindMatrices(rig.accessor("MAT4", joints.map(inverseBind)));
  joints.forEach((joint) => skin.addJoint(joint));

  // One triangle on each joint, so that the compressors have a mesh to work on.
  const corners = joints.flatMap((joint, index) => {
    const [x, y, z] = joint.getWorldTranslation();
    return [[x, y, z], [x + 0.1, y, z], [x, y + 0.1, z]].map((position) => ({ position, index }));
  });
  const triangles = document
    .createPrimitive()
    .setIndices(rig.accessor("SCALAR", [...corners.keys()], Uint16Array))
    .setAttribute("POSITION", rig.accessor("VEC3", corners.map(({ position }) => position)))
    .setAttribute("JOINTS_0", rig.accessor("VEC4", corners.map(({ index }) => [index, 0, 0, 0]), Uint8Array))
    .setAttribute("WEIGHTS_0", rig.accessor("VEC4", corners.map(() => [1, 0, 0, 0])));
  rig.node("Body", rig.scene).setSkin(skin).setMesh(document.createMesh().addPrimitive(triangles));

  const walk = document.createAnimation("Walk");
  const times = evenly(21, 1);
  const wave = (time) => Math.sin(2 * Math.PI * time);
  for (const { sign, upper, lower } of [...legs, ...arms]) {
    rig.channel(walk, upper, "rotation", "LINEAR", times, times.map((time) => turn(sign * 0.7 * wave(time), 0, 0.1)));
    // Every other key is negated, which is the same rotation.
    const bends = evenly(5, 1).map((time, key) => (key % 2 ? negated : Array.from)(turn(-0.3 * key, 0, time)));
    rig.channel(walk, lower, "rotation", "LINEAR", evenly(5, 1), bends);
  }
  rig.channel(walk, hips, "translation", "LINEAR", times, times.map((time) => [3 * wave(time), -60 * time, 95]));

  // Its channels start late, end early, turn almost half a circle, and have a single key.
  const attack = document.createAnimation("Attack");
  rig.channel(attack, arms[1].upper, "rotation", "LINEAR", [0.2, 0.8], [turn(0, 0, 0), turn(-2.9, 0.2, 0)]);
  rig.channel(attack, belt, "rotation", "LINEAR", [0, 0.4], [turn(0, 0, -0.5), turn(0, 0.2, 0.6)]);
  rig.channel(attack, spine, "scale", "LINEAR", [0, 0.3, 0.8], [[1, 1, 1], [1.4, 0.8, 1.1], [1, 1, 1]]);
  rig.channel(attack, head, "rotation", "LINEAR", [0.5], [turn(0.4, 0, 0)]);

  // A clip of no duration.
  rig.channel(document.createAnimation("Crouch"), hips, "translation", "LINEAR", [0], [[0, 5, 50]]);
  return document;
}

/** No skin: a chain of nodes, with a clip for each interpolation and one for the ways to store keys. */
function curves() {
  const rig = new Rig();
  const base = rig.node("Base", rig.scene, [1, 0, 0]);
  const middle = rig.node("Middle", base, [0, 1, 0]);
  const tip = rig.node("Tip", middle, [0, 1, 0], turn(0.3, 0, 0));

  const times = [0, 0.5, 0.75, 2];
  const tracks = [
    [base, "translation", [[0, 0, 0], [1, 2, 0], [-1, 2, 3], [0, 0, 1]]],
    [middle, "rotation", [turn(0, 0, 0), turn(1, 0.5, 0), turn(0.5, 1.5, -1), turn(0, 0, 1)]],
    [tip, "scale", [[1, 1, 1], [2, 0.5, 1], [0.25, 1, 3], [1, 2, 1]]],
  ];
  const withTangents = (value, key) => [value.map((_, at) => 0.3 * (at - key)), value, value.map((_, at) => 0.5 - 0.2 * at)];
  for (const interpolation of ["STEP", "LINEAR", "CUBICSPLINE"]) {
    const clip = rig.document.createAnimation(interpolation);
    for (const [node, path, values] of tracks) {
      rig.channel(clip, node, path, interpolation, times, interpolation === "CUBICSPLINE" ? values.flatMap(withTangents) : values);
    }
  }

  const storage = rig.document.createAnimation("Storage");
  const integers = (Numbers, largest) => {
    const rotations = tracks[1][2].map((rotation) => rotation.map((part) => Math.round(part * largest)));
    return rig.accessor("VEC4", rotations, Numbers).setNormalized(true);
  };
  rig.channel(storage, base, "rotation", "LINEAR", times, integers(Int16Array, 32767));
  const mostlyZero = rig.accessor("VEC3", [[0, 0, 0], [0, 0, 0], [0, 3, 1], [0, 0, 0]]).setSparse(true);
  rig.channel(storage, tip, "translation", "LINEAR", times, mostlyZero);
  return rig.document;
}

await MeshoptEncoder.ready;
const io = new NodeIO().registerExtensions(ALL_EXTENSIONS).registerDependencies({
  "draco3d.encoder": await draco.createEncoderModule(),
  "meshopt.encoder": MeshoptEncoder,
});

await io.write("walker.glb", walker());

const withDraco = walker();
withDraco.createExtension(KHRDracoMeshCompression).setRequired(true);
await io.write("walker-draco.glb", withDraco);

const withMeshopt = walker();
const method = EXTMeshoptCompression.EncoderMethod.FILTER;
withMeshopt.createExtension(EXTMeshoptCompression).setRequired(true).setEncoderOptions({ method });
await io.write("walker-meshopt.glb", withMeshopt);

// `-cz` writes KHR_meshopt_compression, which has the newer version of the codec.
execSync("npx gltfpack -cz -i walker.glb -o walker-gltfpack.glb", { stdio: "inherit" });

// The buffer goes in a data URI, and the root's transform in a matrix.
const { json, resources } = await io.writeJSON(curves());
json.buffers[0].uri = `data:application/octet-stream;base64,${Buffer.from(resources[json.buffers[0].uri]).toString("base64")}`;
const matrix = new Matrix4().makeRotationY(0.5).multiply(new Matrix4().makeScale(-1, 2, 1)).setPosition(0, 1, 0);
json.scenes[0].nodes = [json.nodes.push({ name: "Mirror", matrix: matrix.toArray(), children: json.scenes[0].nodes }) - 1];
writeFileSync("curves.gltf", `${JSON.stringify(json)}\n`);
