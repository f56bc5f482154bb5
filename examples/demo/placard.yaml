# All of Placard on this machine: a signed site, a public profile and a registry.
#
#   go run ./cmd/placard serve -c examples/demo/placard.yaml
#
# It makes its own key, and keeps that and its data in .placard/ beside this file.
domain: demo.localhost
name: Harbour

resources:
  - name: passage-plan
    title: Passage plan
    skill: ../tides/skills/passage-plan
    queries: [write a passage plan, what goes in a pilotage plan]

profiles:
  brand: Harbour
  seed:
    - account: harbour-office
      displayName: Tide clerk
      description: Keeps the tide table of a made-up port, and says when there is water enough to cross the bar.
      skills:
        - name: Tide times
          description: Gives the times and heights of high and low water.
          examples: [when is high water, is the tide rising]
      documents:
        tide-table: |
          High water  06:12  5.8 m
          Low water   12:31  1.2 m
          High water  18:40  5.6 m
    - account: chandlery
      displayName: Chandler
      description: Knows which rope, shackles and charts are in stock, and what a berth costs for the night.
      skills:
        - name: Prices
          examples: [what does a berth cost, do you sell anchor chain]

registry:
  model: none # rank by words, and download nothing; remove this line to rank by meaning too
  takeRequests: true
