package toolchain_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"slices"
	"strings"
	"testing"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"pawl/internal/testenv"
	"pawl/internal/toolchain"
)

func newCertificate(t *testing.T, name string) *x509.Certificate {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	testenv.Must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	testenv.Must(t, err)
	certificate, err := x509.ParseCertificate(der)
	testenv.Must(t, err)
	return certificate
}

// jksWithKey returns a JKS file with a trusted certificate and a private key.
func jksWithKey(t *testing.T, name, password string) string {
	t.Helper()
	entry := func(name string) keystore.Certificate {
		return keystore.Certificate{Type: "X509", Content: newCertificate(t, name).Raw}
	}
	store := keystore.New()
	testenv.Must(t, store.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: entry(name)}))
	key := keystore.PrivateKeyEntry{PrivateKey: []byte("key"), CertificateChain: []keystore.Certificate{entry("client")}}
	testenv.Must(t, store.SetPrivateKeyEntry("me", key, []byte(password)))
	var file strings.Builder
	testenv.Must(t, store.Store(&file, []byte(password)))
	return file.String()
}

// trustedNames fails the test if a store has anything but trusted certificates.
func trustedNames(t *testing.T, file string) string {
	t.Helper()
	if file == "" {
		return ""
	}
	store := keystore.New()
	testenv.Must(t, store.Load(strings.NewReader(file), []byte("changeit")))
	var names []string
	for _, alias := range store.Aliases() {
		entry, err := store.GetTrustedCertificateEntry(alias)
		testenv.Must(t, err)
		certificate, err := x509.ParseCertificate(entry.Certificate.Content)
		testenv.Must(t, err)
		names = append(names, certificate.Subject.CommonName)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestTheTrustStoreHasTheUsersCertificatesAndNoKey(t *testing.T) {
	p12, err := pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{newCertificate(t, "p12")}, "long word")
	testenv.Must(t, err)
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: newCertificate(t, "pem").Raw})
	dir := testenv.Dir(t, files{
		"jdk/lib/security/cacerts": jksWithKey(t, "jdk", "changeit"),
		"own.jks":                  jksWithKey(t, "jks", "unknown"),
		"own.p12":                  string(p12),
		"bundle.pem":               string(bundle),
	})
	const option = "-Djavax.net.ssl.trustStore"
	for _, c := range []struct{ variable, value, want string }{
		{"MAVEN_OPTS", "-Xmx1g", ""},
		{"SSL_CERT_FILE", dir + "/bundle.pem", "jdk pem"},
		{"MAVEN_OPTS", option + "=" + dir + "/own.jks", "jks"},
		{"JAVA_TOOL_OPTIONS", option + "=" + dir + "/own.p12 " + option + `Password="long word"`, "p12"},
	} {
		m := toolchain.InspectMachine(toolchain.Env{"HOME": t.TempDir(), "JAVA_HOME": dir + "/jdk", c.variable: c.value})
		if got := trustedNames(t, m.HomeFiles(toolchain.Layout{}, nil, true)[".jvm/cacerts"]); got != c.want {
			t.Errorf("with %s=%s, the store has %q, want %q", c.variable, c.value, got, c.want)
		}
	}
}
