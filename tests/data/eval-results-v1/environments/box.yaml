name: box
