package toolchain

import (
	"bytes"
	"cmp"
	"encoding/pem"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"pawl/internal/disk"
)

// This file gives a sandbox the certificates that the user trusts. Java does not read SSL_CERT_FILE, and the user's
// own trust store may have a password and private keys, so the certificates are copied into a new trust store.

const (
	// trustStoreFile is the path of the trust store below a sandbox's home directory.
	trustStoreFile = jvmDir + "/cacerts"
	// trustStoreProperty is the system property that names a trust store.
	trustStoreProperty = "javax.net.ssl.trustStore"
	// jdkStorePassword is the password of a JDK's own trust store.
	jdkStorePassword = "changeit"
	maxTrustStore    = 8 << 20
)

// trustStoreOption matches the option for a trust store or its password. The value may be quoted alone or as a whole.
var trustStoreOption = compileOnce(`-D(javax\.net\.ssl\.trustStore(?:Password)?)=(?:"([^"]*)"|'([^']*)'|([^\s"']*))`)

// trustStore is a JKS or PKCS #12 file.
type trustStore struct{ path, password string }

// userTrustStores returns the trust stores that the user has configured for Java, Maven and Gradle.
func userTrustStores(u User) []trustStore {
	const property = "systemProp." + trustStoreProperty
	values := readGradleProperties(u)
	stores := []trustStore{{values[property], values[property+"Password"]}}

	mavenrc, _ := SettingsFile{Name: ".mavenrc"}.read(u)
	sources := []string{strings.NewReplacer("$HOME", u.Home, "${HOME}", u.Home).Replace(mavenrc), values[gradleJVMArgs]}
	for _, name := range []string{
		"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "JAVA_OPTS", "MAVEN_OPTS", "GRADLE_OPTS",
	} {
		sources = append(sources, u.Env[name])
	}
	for _, source := range sources {
		options := map[string]string{}
		for _, match := range trustStoreOption().FindAllStringSubmatch(source, -1) {
			options[match[1]] = cmp.Or(match[2:]...)
		}
		stores = append(stores, trustStore{options[trustStoreProperty], options[trustStoreProperty+"Password"]})
	}
	return slices.DeleteFunc(stores, func(s trustStore) bool { return !filepath.IsAbs(s.path) })
}

// jdkTrustStores returns the places of the trust store of the user's JDK. There are none if the user has no JDK.
func jdkTrustStores(u User) []trustStore {
	home := u.Env["JAVA_HOME"]
	if java, ok := disk.LookPath("java", u.Env["PATH"]); ok && home == "" {
		target, err := filepath.EvalSymlinks(java)
		if err != nil {
			return nil
		}
		home = filepath.Dir(filepath.Dir(target))
	}
	if home == "" {
		return nil
	}
	return []trustStore{
		{path: filepath.Join(home, "lib/security/cacerts")}, {path: filepath.Join(home, "jre/lib/security/cacerts")},
	}
}

// needsTrustStore reports whether the user has a JDK, and trusts other certificates than it does.
func needsTrustStore(u User) bool {
	return len(jdkTrustStores(u)) > 0 && (u.Env["SSL_CERT_FILE"] != "" || len(userTrustStores(u)) > 0)
}

// buildTrustStore returns a JKS file with the certificates of SSL_CERT_FILE and of the user's trust stores, or of the
// JDK's if the user has none. Java reads such a file without a password.
func buildTrustStore(u User) string {
	stores := userTrustStores(u)
	if len(stores) == 0 {
		stores = jdkTrustStores(u)
	}
	certificates := map[string]bool{}
	for _, store := range stores {
		for _, certificate := range store.certificates() {
			certificates[string(certificate)] = true
		}
	}
	bundle, _ := disk.ReadFile(os.OpenFile, u.Env["SSL_CERT_FILE"], maxTrustStore) // The variable is often unset.
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates[string(block.Bytes)] = true
		}
	}

	// The calls below fail only for an empty certificate, which is then left out, or for a writer that fails.
	merged := keystore.New(keystore.WithOrderedAliases())
	for i, certificate := range slices.Sorted(maps.Keys(certificates)) {
		_ = merged.SetTrustedCertificateEntry(strconv.Itoa(i), keystore.TrustedCertificateEntry{
			Certificate: keystore.Certificate{Type: "X509", Content: []byte(certificate)},
		})
	}
	var file strings.Builder
	_ = merged.Store(&file, []byte(jdkStorePassword))
	return file.String()
}

// certificates returns the trusted certificates in DER form. A store that cannot be read has none, so that a
// connection which needs one fails.
func (s trustStore) certificates() [][]byte {
	data, err := disk.ReadFile(os.OpenFile, s.path, maxTrustStore)
	if err != nil {
		return nil
	}
	var found [][]byte
	for _, password := range []string{s.password, jdkStorePassword} {
		if certificates, err := pkcs12.DecodeTrustStore(data, password); err == nil {
			for _, certificate := range certificates {
				found = append(found, certificate.Raw)
			}
			return found
		}
	}
	// The password of a JKS file only guards a checksum at its end, which Java also skips if it has no password.
	store := keystore.New()
	_ = store.Load(bytes.NewReader(data), []byte(cmp.Or(s.password, jdkStorePassword)))
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			found = append(found, entry.Certificate.Content)
		}
	}
	return found
}
