# The pages are tested in Firefox as well as Chromium. tests/marionette.py stands in for its driver.
TEST_PACKAGES += firefox-esr
