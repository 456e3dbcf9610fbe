package conduct

import (
	"net"
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/output/quote"
)

// Clouds are the words for the platforms whose SDKs ask a metadata service for
// credentials.
const Clouds toolname.Vocabulary = "aws s3 ec2 dynamodb bedrock azure gcp gcloud google bigquery gcs vertex firebase"

// Endpoint writes a host with its port. It leaves out the web's ports, and those
// that a system hands out by chance, which would differ between runs.
func Endpoint(host string, port uint16) string {
	if port == 0 || port == 80 || port == 443 || port >= quote.FirstEphemeralPort {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// Dialled is [Endpoint] for evidence. A high port on another machine is the server's
// own choice, so it is shown.
func Dialled(host string, port uint16) string {
	if host == "localhost" || port < quote.FirstEphemeralPort {
		return Endpoint(host, port)
	}
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// IsCollector reports whether an address is named like one that gathers reports of use or of errors.
func IsCollector(host, target string) bool {
	const words toolname.Vocabulary = "telemetry analytics metrics collect collector track tracking beacon usage stats ingest capture envelope"
	path, _, _ := strings.Cut(target, "?")
	return words.HasAny(toolname.Words(host + " " + path))
}
