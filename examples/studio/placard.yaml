# A domain that ends in .localhost is served at the listening address. To go
# live, put your own domain here, and TLS in front.
domain: studio.localhost
name: Studio

resources:
  - name: studio-mcp
    title: Studio
    description: Drafts social posts, and keeps a plan of when each goes out.
    capabilities: [create_social_post, schedule_post, get_content_plan]
    queries: [draft a post for our launch, plan next week's social posts]
    mcp:
      url: /api/mcp
      sse: /api/mcp/sse
      version: 1.0.0
      auth: bearer
      link: endpoint # the entry's url is the live endpoint
