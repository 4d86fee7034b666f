package testresult

import "testing"

func TestCauseOf(t *testing.T) {
	for message, want := range map[string]Cause{
		"assert 5 == 6":                       Assertion,
		"ZeroDivisionError: division by zero": Assertion,
		"AttributeError: 'NoneType' object has no attribute 'price'":       Assertion,
		"AssertionError: ImportError not raised":                           Assertion,
		"TypeError: Cannot read properties of undefined (reading 'price')": Assertion,
		"java.lang.NullPointerException":                                   Assertion,
		"ImportError: cannot import name 'total' from 'shop'":              NotLoaded,
		"NameError: name 'total' is not defined":                           NotLoaded,
		"AttributeError: 'Cart' object has no attribute 'total'":           NotLoaded,
		"TypeError: total() got an unexpected keyword argument 'tax'":      NotLoaded,
		"ReferenceError: total is not defined":                             NotLoaded,
		"TypeError: shop.total is not a function":                          NotLoaded,
		"Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'shop'":         NotLoaded,
		"java.lang.NoClassDefFoundError: shop/Cart":                        NotLoaded,
	} {
		if got := causeOf(message); got != want {
			t.Errorf("causeOf(%q) = %q, want %q", message, got, want)
		}
	}
}
