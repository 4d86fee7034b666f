package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Small models often give a value in the wrong JSON type, such as "2" for 2. Accepting a value whose meaning is clear
// saves a step, and some of those models never get it right.

// coerce returns the JSON of value, converted to the types that a JSON Schema asks for wherever the meaning is clear.
// Anything else is left as it is, for the tool to reject.
func coerce(schema, value gjson.Result) string {
	wanted := soleType(schema)
	if value.Type == gjson.String && wanted != "string" && wanted != "" {
		written := strings.TrimSpace(value.Str)
		if wanted == "boolean" {
			written = strings.ToLower(written)
		}
		if gjson.Valid(written) && hasType(gjson.Parse(written), wanted) {
			value = gjson.Parse(written)
		}
	}
	switch {
	case wanted == "string" && value.Type == gjson.Number:
		return strconv.Quote(value.Raw)
	case wanted == "integer" && hasType(value, wanted) && strings.ContainsAny(value.Raw, ".eE"):
		return strconv.FormatFloat(value.Num, 'f', 0, 64)
	case wanted == "array" && value.IsArray():
		var items []string
		for _, item := range value.Array() {
			items = append(items, coerce(schema.Get("items"), item))
		}
		return "[" + strings.Join(items, ",") + "]"
	case wanted == "array" && isSingleString(value) && soleType(schema.Get("items")) == "string":
		return "[" + value.Raw + "]"
	case wanted == "object" && value.IsObject():
		var members []string
		properties := schema.Get("properties").Map()
		for key, member := range value.ForEach {
			members = append(members, key.Raw+":"+coerce(properties[key.Str], member))
		}
		return "{" + strings.Join(members, ",") + "}"
	default:
		return value.Raw
	}
}

// soleType returns the one type other than null that a schema allows, or "".
func soleType(schema gjson.Result) string {
	types := slices.Concat(schema.Get("type").Array(), schema.Get("anyOf.#.type").Array())
	types = slices.DeleteFunc(types, func(t gjson.Result) bool { return t.Str == "null" })
	if len(types) != 1 || schema.Get("anyOf.#").Int() != schema.Get("anyOf.#.type|#").Int() {
		return ""
	}
	return types[0].Str
}

func hasType(value gjson.Result, name string) bool {
	switch name {
	case "number":
		return value.Type == gjson.Number
	case "integer":
		return value.Type == gjson.Number && value.Num == math.Trunc(value.Num) && !math.IsInf(value.Num, 0)
	case "boolean":
		return value.IsBool()
	case "array":
		return value.IsArray()
	case "object":
		return value.IsObject()
	default:
		return false
	}
}

// isSingleString reports whether value is a string that is neither blank nor a malformed list.
func isSingleString(value gjson.Result) bool {
	written := strings.TrimSpace(value.Str)
	return written != "" && !strings.HasPrefix(written, "[")
}

// coerceInput applies [coerce] to the input of a call.
func coerceInput(schema, input json.RawMessage) json.RawMessage {
	if !gjson.ValidBytes(input) {
		return input
	}
	return json.RawMessage(coerce(gjson.ParseBytes(schema), gjson.ParseBytes(input)))
}

// mismatchError explains to the model why its input does not fit a schema. cause is an error from [json.Unmarshal].
func mismatchError(schema string, cause error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](cause); ok && wrong.Field != "" {
		field := strings.ToLower(wrong.Field)
		return fmt.Errorf("the input does not fit %s: %q cannot be this %s", schema, field, wrong.Value)
	}
	return fmt.Errorf("the input does not fit %s: give one JSON object", schema)
}
