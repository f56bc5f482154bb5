# A made-up publisher. public/ is built from this file; the private key is not
# in the repository, and is needed only to publish a change.
domain: tides.example
name: Tides

resources:
  - name: tides
    title: Tide tables
    description: Gives the times and heights of high and low water at a port.
    capabilities: [get_tides]
    queries: [when is high water at Brest, is the tide rising at Cork]
    mcp: {url: /mcp, version: 1.2.0, auth: bearer}

  - name: pilot
    a2a: agent-card.json

  - name: passage-plan
    title: Passage plan
    skill: skills/passage-plan
    queries: [write a passage plan, what goes in a pilotage plan]
