<?php
// PHP keeps most of its data in mappings of its own, but compiled patterns come from malloc.
$number = (int) $_GET["number"];
$pattern = "/^" . str_repeat("(a$number|b)c+", 100) . "$/";
echo $number, " ", preg_match($pattern, str_repeat("a{$number}cc", 100), $groups), " ", $groups[100];
