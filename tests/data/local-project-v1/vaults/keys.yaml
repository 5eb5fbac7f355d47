display_name: keys
