"""PHP holds the argument lists of its functions only by pointers one past their ends."""

from support import assert_success, besom

SCRIPT = 'for ($i = 0; $i < 100; $i++) preg_match("/(a$i|b)c+/", "x"); echo "done";'


def test_audit_passes_php_by_default():
    result = besom("audit", "--", "php", "-r", SCRIPT)
    assert_success(result)
    assert result.stdout == "done"


def test_audit_finds_that_php_needs_past_end():
    result = besom("audit", "--past-end=off", "--", "php", "-r", SCRIPT)
    assert (result.returncode, result.stdout) == (24, "done")
    assert "zend_register_functions" in result.stderr and "past_end=on" in result.stderr
