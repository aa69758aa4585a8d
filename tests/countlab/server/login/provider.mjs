// A certified OpenID provider, with its own login and consent pages: node provider.mjs CALLBACK...
import {createServer} from "node:http"
import Provider from "oidc-provider"

const server = createServer().listen(0, "127.0.0.1", () => {
  const issuer = `http://127.0.0.1:${server.address().port}`
  const client = {redirect_uris: process.argv.slice(2)}
  const provider = new Provider(issuer, {
    clients: [
      {...client, client_id: "generic", client_secret: "client-secret-1234", token_endpoint_auth_method: "client_secret_post"},
      {...client, client_id: "auth_code", token_endpoint_auth_method: "none"},
    ],
    pkce: {required: (_, {clientId}) => clientId == "auth_code"},
    claims: {email: ["email", "email_verified"]},
    findAccount: (_, sub) => ({accountId: sub, claims: () => ({sub, email: sub, email_verified: !sub.startsWith("unverified")})}),
  })
  const issued = [] // listed at /issued, so that a test can look for them where they must not be
  provider.on("grant.success", ({body}) => issued.push(body.access_token, body.id_token))
  const answer = provider.callback()
  server.on("request", (request, response) => (request.url == "/issued" ? response.end(JSON.stringify(issued)) : answer(request, response)))
  console.log(`Listening at ${issuer}`)
})
