// The page of `besom leaks`.
