package gateway

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// newText returns the text that follows the model's last reply, or "" if there is no reply yet.
// It searches from the end, because the conversation can be long.
func newText(messages []gjson.Result) string {
	for i, message := range slices.Backward(messages) {
		if !fromModel(message) {
			continue
		}
		var texts []string
		for _, message := range messages[i+1:] {
			if role := message.Get("role").Str; role != "system" && role != "developer" {
				texts = appendTexts(texts, message)
			}
		}
		return strings.Join(texts, "\n")
	}
	return ""
}

// fromModel reports whether a message, in any dialect, is part of a model's reply.
func fromModel(message gjson.Result) bool {
	role, kind := message.Get("role").Str, message.Get("type").Str
	return role == "assistant" || role == "model" || kind == "reasoning" || strings.HasSuffix(kind, "_call")
}

func appendTexts(texts []string, holder gjson.Result) []string {
	for _, part := range holder.Get("[text,content,output,parts,functionResponse.response.@values]|0").Array() {
		if part.IsObject() {
			texts = appendTexts(texts, part)
		} else {
			texts = append(texts, part.String())
		}
	}
	return texts
}
