package sitetest

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/gowebpki/jcs"
	"golang.org/x/text/encoding/unicode"
)

// Canonical returns a value's RFC 8785 form.
func Canonical(value any) []byte { return must(jcs.Transform(Bytes(value))) }

// Digest returns the SHA-256 digest of content, in the form that an entry holds. [Bytes] encodes the content.
func Digest(content any) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(Bytes(content))) }

// Catalog returns an unsigned catalog.
func Catalog(entries ...J) J { return J{"specVersion": "1.0", "entries": append([]J{}, entries...)} }

// Entry returns a faultless entry, whose Server Card is at https://host/name.json.
func Entry(host, name string) J {
	return J{
		"identifier":            "urn:air:" + host + ":" + name,
		"displayName":           name,
		"type":                  "application/mcp-server-card+json",
		"url":                   "https://" + host + "/" + name + ".json",
		"representativeQueries": []string{"one request", "another request"},
	}
}

// Nested returns an entry for a nested catalog. If content is a string it is the catalog's URL, and otherwise the catalog itself.
func Nested(host, name string, content any) J {
	entry := Entry(host, name).With("type", "application/ai-catalog+json")
	if address, ok := content.(string); ok {
		return entry.With("url", address)
	}
	return entry.With("url", nil, "data", content)
}

// ServerCard returns an MCP Server Card, in the current format, for one Streamable HTTP endpoint.
func ServerCard(endpoint string) J {
	return J{
		"$schema": "https://static.modelcontextprotocol.io/schemas/v1/server-card.schema.json",
		"name":    "com.example/tides", "version": "1.0.0", "description": "Tide tables.",
		"remotes": []J{{"type": "streamable-http", "url": endpoint}},
	}
}

// AgentCard returns an A2A 1.0 card whose signed form is the same in every SDK.
func AgentCard(endpoint string) J {
	return J{
		"name": "Harbour pilot", "description": "Plans an approach.", "version": "2.0.0",
		"supportedInterfaces": []J{{"url": endpoint, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}},
		"capabilities":        J{"streaming": false},
		"defaultInputModes":   []string{"text/plain"}, "defaultOutputModes": []string{"text/plain"},
		"skills": []J{{"id": "plan", "name": "Plan", "description": "Plans it.", "tags": []string{"sea"}}},
	}
}

// EditorEncodings returns a text in each of the encodings and line endings that editors save files in, by name.
func EditorEncodings(text []byte) map[string][]byte {
	crlf := bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	return map[string][]byte{
		"CRLF":     crlf,
		"BOM":      append([]byte("\xef\xbb\xbf"), text...),
		"UTF-16LE": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)),
		"UTF-16BE": must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes(text)),
	}
}

// ServerJSON returns the server.json of the server that [ServerCard] describes, with one npm package at a version.
func ServerJSON(packageVersion string) J {
	return J{
		"$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
		"name":    "com.example/tides", "version": "1.0.0", "description": "Tide tables.",
		"packages": []J{{
			"registryType": "npm", "identifier": "@example/tides", "version": packageVersion, "transport": J{"type": "stdio"},
		}},
	}
}
