package gateway

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// news returns the text that follows the model's last reply, if there is one.
// It reads from the end, as the conversation before that can be long.
func news(messages []gjson.Result) string {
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
