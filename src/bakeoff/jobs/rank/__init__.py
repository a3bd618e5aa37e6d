"""Which of three or more systems is best?"""
