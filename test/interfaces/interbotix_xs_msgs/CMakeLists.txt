cmake_minimum_required(VERSION 3.21)
project(interbotix_xs_msgs)
set(USES trajectory_msgs)
include(../generate.cmake)
