package serverjson

// PublisherMeta is the one member of a server.json's "_meta" that the official registry keeps.
const PublisherMeta = "io.modelcontextprotocol.registry/publisher-provided"

// The schema of server.json is stricter about icons than that of a Server Card.
const (
	IconSizePattern = `^(\d+x\d+|any)$`
	MaxIconURL      = 255
)

// IconTypes are the media types that an icon may have.
var IconTypes = []string{"image/png", "image/jpeg", "image/jpg", "image/svg+xml", "image/webp"}
