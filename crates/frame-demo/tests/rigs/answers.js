// Usage: node answers.js FOLDER
//
// For each NAME.glb or NAME.gltf in FOLDER that has clips, writes NAME.poses.json: the poses that
// three.js gives. README.md describes the format.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";

import { MeshoptDecoder } from "meshoptimizer";
import { AnimationMixer, Group, LoadingManager, LoopOnce } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

// Where each clip is sampled, as fractions of its duration. The last is past its end.
const FRACTIONS = [0, 0.13, 0.31, 0.58, 0.87, 1.5];

// three.js reports progress with an event that only browsers define.
globalThis.ProgressEvent ??= Event;

/** Loads a file with no browser. Poses do not depend on meshes, so each is left empty. */
function load(file) {
  const asDataUri = (uri) => `data:;base64,${readFileSync(path.join(path.dirname(file), decodeURIComponent(uri)), "base64")}`;
  const manager = new LoadingManager().setURLModifier((uri) => (uri.startsWith("data:") ? uri : asDataUri(uri)));
  const loader = new GLTFLoader(manager).setMeshoptDecoder(MeshoptDecoder).setDRACOLoader({ preload() {} });
  loader.register(() => ({ name: "no meshes", loadMesh: async () => new Group() }));
  return loader.parseAsync(new Uint8Array(readFileSync(file)).buffer, "");
}

async function answers({ parser, scene, animations }) {
  const nodes = parser.json.skins?.[0].joints ?? [...parser.json.nodes.keys()];
  const objects = await Promise.all(nodes.map((node) => parser.getDependency("node", node)));
  const sample = (clip, fraction) => {
    const time = Number((fraction * animations[clip].duration).toFixed(4));
    const mixer = new AnimationMixer(scene);
    const action = mixer.clipAction(animations[clip]).setLoop(LoopOnce).play();
    action.clampWhenFinished = true;
    mixer.setTime(time);
    const world = objects.map((object) => {
      object.updateWorldMatrix(true, false);
      return object.matrixWorld.toArray().map((number) => Number(number.toFixed(6)));
    });
    // This puts the nodes back at rest for the next sample.
    mixer.stopAllAction();
    return { clip, time, world };
  };
  const samples = animations.flatMap(({ duration }, clip) => (duration > 0 ? FRACTIONS : [0]).map((at) => sample(clip, at)));
  return `{"nodes": ${JSON.stringify(nodes)}, "samples": [\n${samples.map((each) => JSON.stringify(each)).join(",\n")}\n]}\n`;
}

const folder = process.argv[2];
const RIG = /\.(glb|gltf)$/;
for (const name of readdirSync(folder).filter((name) => RIG.test(name))) {
  const gltf = await load(path.join(folder, name));
  if (gltf.animations.length > 0) {
    writeFileSync(path.join(folder, name.replace(RIG, ".poses.json")), await answers(gltf));
  }
}
