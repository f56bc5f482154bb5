// Signs or verifies an agent card with the official A2A JavaScript SDK.
//
// usage: node a2a.mjs sign CARD PRIVATE_JWK    prints the signed card
//        node a2a.mjs verify CARD JWKS         prints "accepted" or "refused"
import { readFileSync } from "node:fs";
import { generateAgentCardSignature, verifyAgentCardSignature } from "@a2a-js/sdk";

const [verb, ...files] = process.argv.slice(2);
const [card, keys] = files.map((file) => JSON.parse(readFileSync(file, "utf8")));

if (verb === "sign") {
  const { signatures } = await generateAgentCardSignature(keys, { alg: "ES256", kid: keys.kid, typ: "JOSE" })(card);
  console.log(JSON.stringify({ ...card, signatures }));
} else {
  const verify = verifyAgentCardSignature(async (kid) =>
    keys.keys.find((/** @type {{kid: string}} */ key) => key.kid === kid),
  );
  console.log(
    await verify(card).then(
      () => "accepted",
      () => "refused",
    ),
  );
}
