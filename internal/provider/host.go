package provider

import (
	"net/url"
	"regexp"
	"strings"
)

// host is the host name of a model's server, in lower case.
type host string

func hostOf(u *url.URL) host { return host(strings.ToLower(u.Hostname())) }

var (
	openAIHost  = regexp.MustCompile(`^(\w+\.)?api\.openai\.com$`)
	azureHost   = regexp.MustCompile(`\.(openai|services\.ai|cognitiveservices)\.azure\.(com|us)$`)
	bedrockHost = regexp.MustCompile(`^bedrock-[\w.-]+\.(amazonaws\.com|api\.aws)$`)
)

func (h host) isOpenAI() bool { return openAIHost.MatchString(string(h)) }

func (h host) isAzure() bool { return azureHost.MatchString(string(h)) }

func (h host) isBedrock() bool { return bedrockHost.MatchString(string(h)) }

// isVendor reports whether the server accepts everything that the API's vendor documents.
func (h host) isVendor() bool { return h == "api.anthropic.com" || h.isOpenAI() || h.isAzure() }

// premium returns the percentage that the server adds to a listed price.
// id is the server's name for the model, and listed is the model's name in the price table.
func (h host) premium(id, listed string) int {
	switch {
	case h.isOpenAI() && h != "api.openai.com":
		return 10
	case h.isBedrock() && (strings.Contains(string(h), ".us-gov-") || strings.HasPrefix(id, "us-gov.")):
		return 20
	case h.isBedrock() && !strings.HasPrefix(id, "global."):
		return 10
	// No request or reply shows an Azure deployment's data zone, so the most expensive zone is assumed.
	case h.isAzure() && strings.HasPrefix(listed, "anthropic/"):
		return 10
	case h.isAzure():
		return 20
	default:
		return 0
	}
}
