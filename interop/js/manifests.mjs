// Checks every catalog signature of a built site with jose and canonicalize
// alone, and prints how many there are of each form.
//
// usage: node manifests.mjs SITE_FOLDER
import { readFileSync } from "node:fs";
import canonicalize from "canonicalize";
import { compactVerify, decodeProtectedHeader, importJWK } from "jose";

/** @param {string} name */
const read = (name) => JSON.parse(readFileSync(`${process.argv[2]}/.well-known/${name}`, "utf8"));

/** @type {import("jose").JWK[]} */
const jwks = read("jwks.json").keys;
/** @type {import("jose").JWK[]} */
const methods = read("did.json").verificationMethod.map((/** @type {{id: string, publicKeyJwk: object}} */ method) => ({
  ...method.publicKeyJwk,
  kid: method.id,
}));
const counts = { S1: 0, S3: 0, S4: 0, C4: 0 };

/**
 * Puts the canonical bytes back in a detached JWS, and verifies it.
 * @param {keyof typeof counts} form
 * @param {string} detached
 * @param {object} signed
 * @param {import("jose").JWK[]} keys
 */
async function check(form, detached, signed, keys) {
  const jws = detached.replace("..", `.${Buffer.from(canonicalize(signed) ?? "").toString("base64url")}.`);
  const key = keys.find((candidate) => candidate.kid === decodeProtectedHeader(jws).kid);
  if (!key) throw new Error(`the key of ${form} is not listed`);
  await compactVerify(jws, await importJWK(key, "ES256"));
  counts[form]++;
}

/**
 * @param {"S4" | "C4"} form
 * @param {{signature: {jws: string}}} holder
 */
function checkUnderProfile(form, holder) {
  const { jws, ...signature } = holder.signature;
  return check(form, jws, { ...holder, signature }, methods);
}

for (const entry of read("ai-catalog.json").entries) {
  const { signature, ...manifest } = entry.trustManifest;
  await check("S1", signature, manifest, jwks);
  for (const item of entry.trustManifests ?? []) await checkUnderProfile("S4", item);
}
const ard = read("ard.json");
for (const entry of ard.entries) {
  const { signature, ...manifest } = entry.trustManifest;
  await check("S3", signature, manifest, methods);
}
await checkUnderProfile("C4", ard);
for (const [form, count] of Object.entries(counts)) console.log(`${form} ${count}`);
