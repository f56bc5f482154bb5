# What example.com offers to AI agents. All of it is published, so keep secrets out.
# Registries rank by queries: give each resource two to five requests that it answers.
domain: example.com
resources:
  - name: everything
    title: Everything Reference Server
    description: Its tools include echo, get annotated message, gzip file as resource
      and toggle simulated logging.
    capabilities:
      - echo
      - get-annotated-message
      - get-env
      - get-resource-links
      - get-resource-reference
      - get-structured-content
      - get-sum
      - get-tiny-image
      - gzip-file-as-resource
      - toggle-simulated-logging
      - toggle-subscriber-updates
      - trigger-long-running-operation
      - simulate-research-query
    queries:
      - echo back the input string
      - compress a single file using gzip compression
      - toggle simulated, random-leveled logging on or off
      - simulate a deep research operation that gathers, analyzes, and synthesizes
        information
      - get all environment variables, helpful for debugging MCP server configuration
    mcp:
      url: https://example.com/mcp
      version: 2.0.0
      definitions: everything.definitions.json
      syncFrom: http://127.0.0.1:3000/mcp
  - name: secure-filesystem
    title: Secure Filesystem Server
    description: Read, write, edit, move and search files; create and list directories.
    capabilities:
      - read_file
      - read_text_file
      - read_media_file
      - read_multiple_files
      - write_file
      - edit_file
      - create_directory
      - list_directory
      - list_directory_with_sizes
      - directory_tree
      - move_file
      - search_files
      - get_file_info
      - list_allowed_directories
    queries:
      - read the complete contents of a file from the file system as text
      - create a new file or completely overwrite an existing file with new content
      - make line-based edits to a text file
      - create a new directory or ensure a directory exists
      - get a detailed listing of all files and directories in a specified path
    mcp:
      url: https://example.com/secure-filesystem/mcp
      version: 0.2.0
      definitions: secure-filesystem.definitions.json
      syncFrom: http://127.0.0.1:3000/mcp
  - name: memory
    title: Memory Server
    description: 'Knowledge graph: create and delete entities and relations; add and
      delete observations.'
    capabilities:
      - create_entities
      - create_relations
      - add_observations
      - delete_entities
      - delete_observations
      - delete_relations
      - read_graph
      - search_nodes
      - open_nodes
    queries:
      - create multiple new entities in the knowledge graph
      - add new observations to existing entities in the knowledge graph
      - delete multiple entities and their associated relations from the knowledge
        graph
      - read the entire knowledge graph
      - search for nodes in the knowledge graph based on a query
    mcp:
      url: https://example.com/memory/mcp
      version: 0.6.3
      definitions: memory.definitions.json
      syncFrom: http://127.0.0.1:3000/mcp
