package secret

import (
	"bytes"
	"encoding/json"
)

// RedactJSON replaces every secret in the strings of a JSON text, and leaves all other bytes as they are.
func (k Known) RedactJSON(data []byte) []byte {
	var out []byte
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 || len(k) == 0 {
			return append(out, data...)
		}
		end := start + stringLiteralLen(data[start:])
		out = append(out, data[:start]...)
		out = append(out, k.redactStringLiteral(data[start:end])...)
		data = data[end:]
	}
}

// stringLiteralLen returns the length of the JSON string at the start of data, including its quotes.
// It returns len(data) if the string is not terminated.
func stringLiteralLen(data []byte) int {
	for i := 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(data)
}

// redactStringLiteral redacts a JSON string. A string that is invalid or has no secret keeps its exact bytes.
func (k Known) redactStringLiteral(literal []byte) []byte {
	var value string
	if json.Unmarshal(literal, &value) != nil {
		return literal
	}
	redacted := k.Redact(value)
	if redacted == value {
		return literal
	}
	encoded, _ := json.Marshal(redacted) // A string always marshals.
	return encoded
}

// RedactValue returns a copy of a value with the secrets removed from all of its strings.
// It makes the copy by encoding the value as JSON and decoding it again.
func RedactValue[T any](k Known, value T) (T, error) {
	var redacted T
	data, err := json.Marshal(value)
	if err != nil {
		return redacted, err
	}
	err = json.Unmarshal(k.RedactJSON(data), &redacted)
	return redacted, err
}
