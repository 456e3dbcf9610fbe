# These cases have rule names of their own. Give this file to --rule-map.
behavior/command-injection: shell-injection
capability/any-command: shell-injection
