"""The simulation study of Singh, Abrams and Bujkiewicz (2021), and studies like it."""
