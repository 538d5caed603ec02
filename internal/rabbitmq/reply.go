package rabbitmq

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"terraform-provider-rabbitmq/internal/broker"
)

// MaxReply is the size of the largest document that a node may answer with.
const MaxReply = 64 << 20

// document is a node's reply.
type document[Result any] struct {
	Result *Result `json:"result"`
	Error  string  `json:"error"`
	// Permanent marks an error that trying again cannot cure.
	Permanent bool            `json:"permanent"`
	AnswersAs broker.NodeName `json:"answers_as"`
}

var (
	replyChunk = regexp.MustCompile(`reply:([A-Za-z0-9+/=]+)`)
	errNoReply = errors.New("the node did not reply")
)

// parseReply finds a reply in a carrier's output. The checksum tells a whole
// one from one that was cut short.
func parseReply[Result any](output []byte) (document[Result], error) {
	var parsed document[Result]
	var encoded bytes.Buffer
	for _, chunk := range replyChunk.FindAllSubmatch(output, -1) {
		encoded.Write(chunk[1])
	}
	if encoded.Len() == 0 {
		return parsed, errNoReply
	}
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, &encoded))
	if err != nil {
		return parsed, fmt.Errorf("the node's reply is damaged: %w", err)
	}
	text, err := io.ReadAll(io.LimitReader(unzipped, MaxReply+1))
	switch {
	case err != nil:
		return parsed, fmt.Errorf("the node's reply is damaged: %w", err)
	case len(text) > MaxReply:
		return parsed, broker.Permanent(fmt.Errorf("the node's reply is over the limit of %d MiB", MaxReply>>20))
	}
	if err := json.Unmarshal(text, &parsed); err != nil {
		return parsed, fmt.Errorf("the node's reply cannot be parsed: %w", err)
	}
	if parsed.Result == nil && parsed.Error == "" && parsed.AnswersAs == "" {
		return parsed, errors.New("the node's reply is empty")
	}
	return parsed, nil
}
