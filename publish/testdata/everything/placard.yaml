# Every key that a source can have.
domain: example.com
name: Marées & Co
documentationUrl: /docs
logoUrl: https://example.com/logo.png
expires: 90d
resources:
  - name: tides
    title: Tide tables
    description: Gives high and low water for any port, warns of spring tides, and plans a passage around the tidal gates on the way.
    tags: [sea, weather]
    capabilities: [get_tides, plan_passage]
    queries: [when is high water at Brest, plan a passage to Cork]
    updatedAt: 2026-03-01
    metadata: {region: europe, ports: 412, beta: true}
    extensions: {com.example.pricing: {free: 100}}
    attestations:
      - {type: SOC2-Type2, uri: /soc2.pdf, mediaType: application/pdf}
    provenance:
      - {relation: publishedFrom, sourceId: "https://example.com/src/tides"}
    mcp:
      url: /api/mcp
      sse: https://example.com/api/mcp/sse
      version: 1.10
      auth: bearer
      websiteUrl: /tides
      supportedProtocolVersions: [2025-11-25]
      repository: https://github.com/example/tides
      icons: [{src: /icon.png, mimeType: image/png, sizes: [48x48], theme: dark}]
      headers:
        X-Example-Profile: {value: harbour-k4xfr, isRequired: true, isSecret: false}
      remotes:
        - url: https://{region}.example.com/mcp
          variables:
            region: {description: The nearest one, default: eu, choices: [eu, us]}
      _meta:
        com.example/profile: {id: harbour-k4xfr, headerlessEndpoint: "https://example.com/mcp/for/harbour-k4xfr"}
  - name: live
    queries: [only one]
    mcp: {url: "https://mcp.example.org/mcp", link: endpoint, auth: X-API-Key}
  - {name: pilot, a2a: agent-card.json}
  - {name: older-pilot, a2a: older-card.json, expires: 2099-01-01}
  - {name: tone, skill: skills/tone}
  - {name: charts, skill: skills/charts/SKILL.md}
  - {name: api, type: application/openapi+json, title: API, file: openapi.json}
  - {name: docs, type: text/html, url: "https://docs.example.org/?q=marées", queries: [a, b, c, d, e, f]}
  - identifier: urn:air:example.com:agent:harbour
    resources:
      - {name: "mcp:harbour", inline: true, mcp: "https://example.com/harbour"}
      - {name: "a2a:harbour", inline: true, a2a: agent-card.json}
  - name: archive
    inline: false
    resources:
      - {name: api, version: "0.1", type: application/openapi+json, file: openapi.json, inline: true}
