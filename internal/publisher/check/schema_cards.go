package check

import (
	"github.com/placard/placard/catalog"
)

var (
	serverName  = stringMatching("a reverse-DNS name, a slash and a name, such as com.example/search", `^[a-zA-Z0-9.-]+/[\w.-]+$`)
	urlTemplate = stringMatching("an HTTP(S) URL, or start with a {variable}", `^(https?://\S+|\{[a-zA-Z_]\w*\}\S*)$`)
)

// inputMembers describe the value of a header or a variable in a Server Card.
var inputMembers = members{
	"description": anyString,
	"isRequired":  boolean,
	"isSecret":    boolean,
	"value":       anyString,
	"default":     anyString,
	"placeholder": anyString,
	"choices":     stringArray,
	"format":      oneOf("string", "number", "boolean", "filepath"),
}

// serverMembers are common to a Server Card and a server.json.
var serverMembers = members{
	"version!":     stringOfLength(0, 255),
	"description!": stringOfLength(1, 100),
	"title":        stringOfLength(1, 100),
	"name!":        allOf(serverName, stringOfLength(3, 200)),
	"websiteUrl":   absoluteURI,
	"repository": object(members{
		"url!":      absoluteURI,
		"source!":   anyString,
		"subfolder": anyString,
		"id":        anyString,
	}),
}

// serverCardSchema is version 1 of the MCP Server Card, as SEP-2127 defines it.
var serverCardSchema = object(serverMembers.with(members{
	"$schema!": oneOf(catalog.ServerCardSchema),
	"_meta":    anyObject,
	"icons": arrayOf(object(members{
		"src!":     absoluteURI,
		"mimeType": anyString,
		"sizes":    stringArray,
		"theme":    oneOf("light", "dark"),
	})),
	"remotes": arrayOf(object(members{
		"type!":                     oneOf(catalog.TransportHTTP, catalog.TransportSSE),
		"url!":                      urlTemplate,
		"variables":                 mapOf(object(inputMembers)),
		"supportedProtocolVersions": stringArray,
		"headers": arrayOf(object(inputMembers.with(members{
			"name!":     anyString,
			"variables": mapOf(object(inputMembers)),
		}))),
	})),
}))

// agentCardMembers are common to agent cards of A2A 0.3 and 1.0.
var agentCardMembers = members{
	"name!":               anyString,
	"description!":        anyString,
	"version!":            anyString,
	"documentationUrl":    anyString,
	"iconUrl":             anyString,
	"defaultInputModes!":  stringArray,
	"defaultOutputModes!": stringArray,
	"provider":            object(members{"organization!": anyString, "url!": anyString}),
	"signatures": arrayOf(object(members{
		"protected!": anyString,
		"signature!": anyString,
		"header":     anyObject,
	})),
}

// skillMembers are common to an agent's skills in A2A 0.3 and 1.0.
var skillMembers = members{
	"id!":          anyString,
	"name!":        anyString,
	"description!": anyString,
	"tags!":        stringArray,
	"examples":     stringArray,
	"inputModes":   stringArray,
	"outputModes":  stringArray,
}

// oauthFlow returns the rule for an OAuth flow that requires the named URLs.
func oauthFlow(required ...string) rule {
	known := members{"scopes!": mapOf(anyString), "refreshUrl": anyString}
	for _, name := range required {
		known[name+"!"] = anyString
	}
	return object(known)
}

// olderAgentCardSchema is the agent card of A2A 0.3.
var olderAgentCardSchema = object(agentCardMembers.with(members{
	"url!":                              anyString,
	"protocolVersion!":                  anyString,
	"preferredTransport":                anyString,
	"supportsAuthenticatedExtendedCard": boolean,
	"additionalInterfaces":              arrayOf(object(members{"url!": anyString, "transport!": anyString})),
	"capabilities!": object(members{
		"streaming":              boolean,
		"pushNotifications":      boolean,
		"stateTransitionHistory": boolean,
		"extensions": arrayOf(object(members{
			"uri!":        anyString,
			"description": anyString,
			"required":    boolean,
			"params":      anyObject,
		})),
	}),
	"skills!":  arrayOf(object(skillMembers.with(members{"security": arrayOf(mapOf(stringArray))}))),
	"security": arrayOf(mapOf(stringArray)),
	"securitySchemes": mapOf(taggedUnion("type", map[string]members{
		"apiKey":        {"name!": anyString, "in!": oneOf("header", "query", "cookie")},
		"http":          {"scheme!": anyString, "bearerFormat": anyString},
		"openIdConnect": {"openIdConnectUrl!": anyString},
		"mutualTLS":     {},
		"oauth2": {
			"oauth2MetadataUrl": anyString,
			"flows!": object(members{
				"authorizationCode": oauthFlow("authorizationUrl", "tokenUrl"),
				"clientCredentials": oauthFlow("tokenUrl"),
				"implicit":          oauthFlow("authorizationUrl"),
				"password":          oauthFlow("tokenUrl"),
			}),
		},
	})),
}))

// agentCardSchema is the agent card of A2A 1.0, in which a required list may not be empty (§5.7).
var agentCardSchema = object(agentCardMembers.with(members{
	"supportedInterfaces!": nonEmptyArrayOf(object(members{
		"url!":             nonEmptyString,
		"protocolBinding!": nonEmptyString,
		"protocolVersion!": nonEmptyString,
		"tenant":           anyString,
	})),
	"defaultInputModes!":  nonEmptyArrayOf(anyString),
	"defaultOutputModes!": nonEmptyArrayOf(anyString),
	"skills!":             nonEmptyArrayOf(object(skillMembers.with(members{"tags!": nonEmptyArrayOf(anyString)}))),
	"capabilities!": object(members{
		"streaming":         boolean,
		"pushNotifications": boolean,
		"extendedAgentCard": boolean,
		"extensions": arrayOf(object(members{
			"uri":         anyString,
			"description": anyString,
			"required":    boolean,
			"params":      anyObject,
		})),
	}),
	"securitySchemes":      mapOf(anyObject),
	"securityRequirements": arrayOf(object(members{"schemes": mapOf(object(members{"list": stringArray}))})),
}))
