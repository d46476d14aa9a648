"""DynaVid-Human and DynaVid-Camera: scenes stored as recipes, and rendered when they are needed."""
