package catalog

// The values of [Finding.Code] for a request that failed.
const (
	// CodeNotFound means that the answer was 404 or 410, or there is no such file.
	CodeNotFound = "not-found"
	// CodeNeedsAuth means that the answer was 401.
	CodeNeedsAuth = "needs-auth"
	// CodeBotBlock means that the answer was 403, or a check that only a browser can pass.
	CodeBotBlock = "bot-block"
	// CodeHTTPError means that the answer had any other status that is not a success.
	CodeHTTPError = "http-error"
	// CodeEventStream means that the answer was a stream, where a document should be.
	CodeEventStream = "event-stream"
	// CodeRedirectLoop means that a redirect led back to an earlier URL.
	CodeRedirectLoop = "redirect-loop"
	// CodeTooManyRedirects means that the redirects did not end within the limit.
	CodeTooManyRedirects = "too-many-redirects"
	// CodeRefusedURL means that the URL is not plain HTTPS, or a redirect may not be followed.
	CodeRefusedURL = "refused-url"
	// CodeRefusedAddress means that the host has a private, loopback or reserved address.
	CodeRefusedAddress = "refused-address"
	// CodeTooLarge means that the answer is larger than the limit.
	CodeTooLarge = "too-large"
	// CodeTimeout means that there was no whole answer within the limit.
	CodeTimeout = "timeout"
	// CodeBadCertificate means that the host's TLS certificate is not trusted.
	CodeBadCertificate = "bad-certificate"
	// CodeUnreachable means that DNS or the network failed.
	CodeUnreachable = "unreachable"
)

// The values of [Finding.Code] for the search for a site's documents.
const (
	// CodeRedirected means that a well-known path leads to another host.
	CodeRedirected = "redirected"
	// CodeNoLink means that a page, robots.txt or DNS names no catalog.
	CodeNoLink = "no-link"
	// CodeNoPreviewDomain means that a preview has no did.json that names a domain.
	CodeNoPreviewDomain = "no-preview-domain"
	// CodeSiteLimit means that a limit on size or count left part of the site unread.
	CodeSiteLimit = "site-limit"
	// CodeNestingLimit means that catalogs are nested deeper than the limit.
	CodeNestingLimit = "nesting-limit"
	// CodeSiteTimeout means that part of the site was still unread at the deadline.
	CodeSiteTimeout = "site-timeout"
)

// The values of [Finding.Code] for a document.
const (
	// CodeEmptyDocument means that the document is empty.
	CodeEmptyDocument = "empty-document"
	// CodeHTMLPage means that the document is a web page.
	CodeHTMLPage = "html-page"
	// CodeMarkdownFence means that the JSON is wrapped in a Markdown code fence.
	CodeMarkdownFence = "markdown-fence"
	// CodeInvalidJSON means that the document is not I-JSON (RFC 7493).
	CodeInvalidJSON = "invalid-json"
	// CodeRepeatedMember means that an object has two members of one name.
	CodeRepeatedMember = "repeated-member"
	// CodeTooDeep means that the JSON is nested deeper than the limit.
	CodeTooDeep = "too-deep"
	// CodeNotACatalog means that the JSON is not a catalog in any revision of the standards.
	CodeNotACatalog = "not-a-catalog"
	// CodeNotACard means that the JSON is neither a Server Card nor an agent card.
	CodeNotACard = "not-a-card"
	// CodeEmptyCatalog means that the catalog has no usable entry.
	CodeEmptyCatalog = "empty-catalog"
	// CodeSpecVersion means that the catalog has an unknown major version.
	CodeSpecVersion = "spec-version"
	// CodeCollections means that nested catalogs are listed as early drafts listed them.
	CodeCollections = "collections"
	// CodeOldCard means that the Server Card has a shape from before v1.
	CodeOldCard = "old-card"
	// CodeNoSkills means that the agent card has no "skills".
	CodeNoSkills = "no-skills"
	// CodeBadSkillIndex means that an Agent Skills index, or one skill in it, could not be read.
	CodeBadSkillIndex = "bad-skill-index"
	// CodeUnknownSignature means that the card has a "signature", which no standard defines.
	CodeUnknownSignature = "unknown-signature"
)

// The values of [Finding.Code] for an entry.
const (
	// CodeBadEntry means that the entry was dropped: it has no identifier, or not exactly one of url and data.
	CodeBadEntry = "bad-entry"
	// CodeNoPublisher means that the identifier names no domain.
	CodeNoPublisher = "no-publisher"
	// CodeOldIdentifier means that the identifier starts with urn:ai:.
	CodeOldIdentifier = "old-identifier"
	// CodeIdentifierGrammar means that not every version of ARD accepts the identifier.
	CodeIdentifierGrammar = "identifier-grammar"
	// CodeBadType means that the entry has no media type.
	CodeBadType = "bad-type"
	// CodeOldType means that the media type has an unofficial spelling.
	CodeOldType = "old-type"
	// CodeOldTypeMember means that the media type is in "mediaType", and not in "type".
	CodeOldTypeMember = "old-type-member"
	// CodeNoDisplayName means that the entry has no "displayName".
	CodeNoDisplayName = "no-display-name"
	// CodeNoQueries means that the entry has no "representativeQueries".
	CodeNoQueries = "no-queries"
	// CodeQueryCount means that the entry has more or fewer queries than ARD asks for.
	CodeQueryCount = "query-count"
	// CodeBadDate means that "updatedAt" is not an RFC 3339 time.
	CodeBadDate = "bad-date"
	// CodeRelativeURL means that the entry's url is relative.
	CodeRelativeURL = "relative-url"
	// CodeInsecureURL means that the entry's url is not HTTPS.
	CodeInsecureURL = "insecure-url"
	// CodeDuplicateEntry means that one document lists the same version twice.
	CodeDuplicateEntry = "duplicate-entry"
	// CodeCopiesDiffer means that the copies of the entry differ in url or type.
	CodeCopiesDiffer = "copies-differ"
	// CodeUnsignedCopyDiffers means that a copy that is not signed as a whole differs from one that is.
	CodeUnsignedCopyDiffers = "unsigned-copy-differs"
	// CodeForeignCopy means that a stranger's copy was set aside for the publisher's.
	CodeForeignCopy = "foreign-copy"
	// CodeDeprecated means that the MCP registry which lists the server has marked this version as deprecated.
	CodeDeprecated = "deprecated"
	// CodeWithdrawn means that the MCP registry has deleted this version, or has found that its signature fails.
	CodeWithdrawn = "withdrawn"
	// CodeBoundFile means that a file that the entry's card binds by digest is out of reach, or was refused.
	CodeBoundFile = "bound-file"
	// CodeSignatureLimit means that the entry has more signatures than are checked.
	CodeSignatureLimit = "signature-limit"
)
