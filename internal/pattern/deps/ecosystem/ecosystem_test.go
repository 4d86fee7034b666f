package ecosystem

import "testing"

func TestCompare(t *testing.T) {
	for e, ascending := range map[Ecosystem][]string{
		Go:     {"v0.0.0-20200101000000-abcdefabcdef", "v0.9.0", "v0.10.0", "v1.0.0-rc.1", "v1.0.0", "v2.0.0+incompatible"},
		NPM:    {"4.24.15", "5.0.0-beta.9", "5.0.0-beta.25", "5.0.0"},
		Python: {"1.0.dev1", "1.0a1", "1.0rc1", "1.0", "1.0.post1", "1.0.0.1", "1.10", "2024.7.4", "1!0.1"},
		Cargo:  {"0.9.0+wasi", "0.10.0-alpha.1", "0.10.0"},
		Maven: {
			"Hoxton.SR1", "1.0-alpha-1", "1.0-M2", "1.0-RC1", "1.0-SNAPSHOT", "1.0", "1.0-sp1", "1.0.0.1", "1.9.Final",
			"1.10", "6.7.0.202309050840-r", "20240303",
		},
	} {
		for i, version := range ascending {
			if !e.IsVersion(version) || i > 0 && e.Compare(ascending[i-1], version) >= 0 {
				t.Errorf("%s: %s is not a version above the one before it", e, version)
			}
		}
	}
}

func TestWhyBreaking(t *testing.T) {
	for _, c := range []struct {
		Ecosystem
		from, to string
		breaks   bool
	}{
		{NPM, "1.2.3", "1.9.0", false},
		{NPM, "1.2.3", "2.0.0", true},
		{NPM, "0.136.3", "0.136.4", false},
		{NPM, "0.136.3", "0.139.2", true},
		{NPM, "0.0.3", "0.0.4", true},
		{NPM, "5.0.0-beta.25", "5.0.0-beta.32", true},
		{Go, "v1.2.4-0.20200101000000-abcdefabcdef", "v1.3.0", false},
		{Go, "v0.0.0-20200101000000-abcdefabcdef", "v0.0.0-20210101000000-abcdefabcdef", true},
		{Python, "2.0", "2.0.post1", false},
		{Python, "2.0", "2.1.dev1", true},
		{Python, "2.0", "2.1.post1.dev1", true},
		{Python, "2.0", "2.1rc1", true},
		{Python, "2.0", "2.1+cpu.dev", false},
		{Python, "2.0", "1!2.0", true},
		{Cargo, "0.11.0+wasi-1", "0.11.1+wasi-2", false},
		{Maven, "4.1.9.Final", "4.2.0.Final", false},
		{Maven, "9.4.1.v20170120", "9.4.50.v20221201", false},
		{Maven, "2.13.4", "2.13.4.2", false},
		{Maven, "1.0", "1.1-M1", true},
		{Maven, "1.0", "1.1.0.CR2", true},
		{Maven, "1.0", "1.1-b02", true},
		{Maven, "1.0-SNAPSHOT", "1.0", true},
		{Maven, "Hoxton.SR1", "Ilford", true},
	} {
		if why := c.WhyBreaking(c.from, c.to); (why != "") != c.breaks {
			t.Errorf("%s %s to %s: got %q", c.Ecosystem, c.from, c.to, why)
		}
	}
}

func TestVariant(t *testing.T) {
	for e, variants := range map[Ecosystem]map[string]string{
		Python: {"2.1": "", "2.1+CPU_avx": "cpu-avx"},
		Cargo:  {"0.11.0+wasi-1": ""},
		Maven: {
			"33.0.0-jre": "", "5.3.1.RELEASE": "", "1.0-RC1": "", "6.7.0.202309050840-r": "", "1281.v22fb_899df1a_e": "",
			"33.0.0-android": "android", "12.4.2.jre11": "jre11", "12.5.0.jre8-preview": "jre8", "20040616": "dated",
			"2.0.0.redhat-00001": "redhat",
		},
	} {
		for version, want := range variants {
			if got := e.Variant(version); got != want {
				t.Errorf("%s %s: got %q, want %q", e, version, got, want)
			}
		}
	}
}

func TestLowerBound(t *testing.T) {
	for _, c := range []struct {
		Ecosystem
		constraint, want string
	}{
		{NPM, "^20.9.0 || ^18.18.0 || >=21", "18.18"},
		{NPM, ">= 0.10", "0.10"},
		{NPM, "18", "18.0"},
		{NPM, "*", ""},
		{NPM, "", ""},
		{NPM, "node", ""},
		{Python, "!=3.0.*,!=3.1.*,>=2.7", "2.7"},
		{Python, ">=3.9,<4", "3.9"},
		{Python, "<4", ""},
	} {
		if got := c.LowerBound(c.constraint); got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.Ecosystem, c.constraint, got, c.want)
		}
	}
}

func TestRaisesMinimum(t *testing.T) {
	for versions, want := range map[[2]string]bool{
		{"1.9", "1.21rc1"}: true,
		{"", "18.0"}:       true,
		{"1.21", "1.21.0"}: false,
		{"18.0", ""}:       false,
	} {
		if got := RaisesMinimum(versions[0], versions[1]); got != want {
			t.Errorf("%q: got %t, want %t", versions, got, want)
		}
	}
}

func TestUnsafeNamesAndVersionsAreRejected(t *testing.T) {
	for _, s := range []string{"", "-g", "a b", "a;b", "a`b", "../a", "a/../b", "$(a)", "1.0.0 || 2", "1.0.0;x"} {
		if NPM.IsName(s) || Maven.IsName("g:"+s) || Maven.IsVersion(s) || NPM.IsVersion(s) || Python.IsVersion(s) {
			t.Errorf("%q is accepted as a name or a version", s)
		}
	}
}
