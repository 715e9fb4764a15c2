<?xml version="1.0"?>
<!-- The ALOHA follower, a ViperX 300 S. Joint origins, limits and link masses are the figures that
     Trossen Robotics publishes. Shapes and inertias are approximations. -->
<robot name="aloha_vx300s">
  <mujoco><compiler discardvisual="false" fusestatic="false"/></mujoco>
  <material name="anodised"><color rgba="0.2 0.21 0.24 1"/></material>
  <material name="servo"><color rgba="0.11 0.11 0.13 1"/></material>
  <material name="aluminium"><color rgba="0.74 0.76 0.8 1"/></material>
  <material name="finger"><color rgba="0.98 0.72 0.2 1"/></material>

  <link name="base_link">
    <inertial>
      <origin xyz="-0.04 0 0.03"/><mass value="0.969"/>
      <inertia ixx="0.004" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="-0.04 0 0.006"/><geometry><box size="0.26 0.2 0.012"/></geometry><material name="anodised"/></visual>
    <visual><origin xyz="0 0 0.0455"/><geometry><cylinder radius="0.065" length="0.067"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0 0 0.0455"/><geometry><cylinder radius="0.065" length="0.067"/></geometry></collision>
  </link>
  <link name="shoulder_link">
    <inertial>
      <origin xyz="0 0 0.02"/><mass value="0.7986"/>
      <inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.0375"/><geometry><box size="0.06 0.105 0.075"/></geometry><material name="anodised"/></visual>
    <collision><origin xyz="0 0 0.0375"/><geometry><box size="0.06 0.105 0.075"/></geometry></collision>
  </link>
  <link name="upper_arm_link">
    <inertial>
      <origin xyz="0.02 0 0.22"/><mass value="0.7926"/>
      <inertia ixx="0.009" iyy="0.009" izz="0.009" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.028" length="0.115"/></geometry><material name="aluminium"/></visual>
    <visual><origin xyz="0 0 0.15"/><geometry><box size="0.03 0.04 0.3"/></geometry><material name="anodised"/></visual>
    <collision><origin xyz="0 0 0.15"/><geometry><box size="0.03 0.04 0.3"/></geometry></collision>
    <visual><origin xyz="0.03 0 0.3"/><geometry><box size="0.1 0.09 0.045"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.03 0 0.3"/><geometry><box size="0.1 0.09 0.045"/></geometry></collision>
  </link>
  <link name="upper_forearm_link">
    <inertial>
      <origin xyz="0.11 0 0"/><mass value="0.3222"/>
      <inertia ixx="0.0013" iyy="0.0013" izz="0.0013" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.024" length="0.1"/></geometry><material name="aluminium"/></visual>
    <visual><origin xyz="0.1 0 0"/><geometry><box size="0.2 0.035 0.03"/></geometry><material name="anodised"/></visual>
    <collision><origin xyz="0.1 0 0"/><geometry><box size="0.2 0.035 0.03"/></geometry></collision>
  </link>
  <link name="lower_forearm_link">
    <inertial>
      <origin xyz="0.05 0 0"/><mass value="0.4148"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.05 0 0"/><geometry><box size="0.105 0.05 0.04"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.05 0 0"/><geometry><box size="0.105 0.05 0.04"/></geometry></collision>
  </link>
  <link name="wrist_link">
    <inertial>
      <origin xyz="0.045 0 0"/><mass value="0.1154"/>
      <inertia ixx="0.0001" iyy="0.0001" izz="0.0001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.02" length="0.06"/></geometry><material name="aluminium"/></visual>
    <visual><origin xyz="0.04 0 0"/><geometry><box size="0.06 0.035 0.04"/></geometry><material name="anodised"/></visual>
    <collision><origin xyz="0.04 0 0"/><geometry><box size="0.06 0.035 0.04"/></geometry></collision>
  </link>
  <link name="gripper_link">
    <inertial>
      <origin xyz="0.04 0 0"/><mass value="0.2487"/>
      <inertia ixx="0.0003" iyy="0.0003" izz="0.0003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.0275 0 0"/><geometry><box size="0.055 0.04 0.04"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.0275 0 0"/><geometry><box size="0.055 0.04 0.04"/></geometry></collision>
    <visual><origin xyz="0.06 0 0"/><geometry><box size="0.016 0.1 0.03"/></geometry><material name="anodised"/></visual>
    <collision><origin xyz="0.06 0 0"/><geometry><box size="0.016 0.1 0.03"/></geometry></collision>
    <visual><origin xyz="0.008 0 0.045"/><geometry><box size="0.008 0.016 0.05"/></geometry><material name="anodised"/></visual>
    <visual><origin xyz="0.008 0 0.09" rpy="0 0.4363 0"/><geometry><box size="0.02 0.042 0.042"/></geometry><material name="aluminium"/></visual>
    <collision><origin xyz="0.008 0 0.09" rpy="0 0.4363 0"/><geometry><box size="0.02 0.042 0.042"/></geometry></collision>
  </link>
  <link name="ee_arm_link"/>
  <link name="gripper_prop_link">
    <inertial>
      <origin xyz="0 0 0"/><mass value="0.008"/>
      <inertia ixx="2e-06" iyy="2e-06" izz="2e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="gripper_bar_link"/>
  <link name="fingers_link"/>
  <link name="ee_gripper_link"/>
  <link name="left_finger_link">
    <inertial>
      <origin xyz="0.03 -0.015 0"/><mass value="0.0348"/>
      <inertia ixx="2e-05" iyy="2e-05" izz="2e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.037 -0.017 0"/><geometry><box size="0.074 0.008 0.018"/></geometry><material name="finger"/></visual>
    <collision><origin xyz="0.037 -0.017 0"/><geometry><box size="0.074 0.008 0.018"/></geometry></collision>
  </link>
  <link name="right_finger_link">
    <inertial>
      <origin xyz="0.03 0.015 0"/><mass value="0.0348"/>
      <inertia ixx="2e-05" iyy="2e-05" izz="2e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.037 0.017 0"/><geometry><box size="0.074 0.008 0.018"/></geometry><material name="finger"/></visual>
    <collision><origin xyz="0.037 0.017 0"/><geometry><box size="0.074 0.008 0.018"/></geometry></collision>
  </link>

  <joint name="waist" type="revolute">
    <parent link="base_link"/><child link="shoulder_link"/><origin xyz="0 0 0.079"/>
    <axis xyz="0 0 1"/><limit lower="-3.14158" upper="3.14158" effort="10" velocity="3.14159"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/><origin xyz="0 0 0.04805"/>
    <axis xyz="0 1 0"/><limit lower="-1.85" upper="1.2566" effort="20" velocity="3.14159"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm_link"/><child link="upper_forearm_link"/><origin xyz="0.05955 0 0.3"/>
    <axis xyz="0 1 0"/><limit lower="-1.7628" upper="1.6057" effort="15" velocity="3.14159"/>
  </joint>
  <joint name="forearm_roll" type="revolute">
    <parent link="upper_forearm_link"/><child link="lower_forearm_link"/><origin xyz="0.2 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-3.14158" upper="3.14158" effort="2" velocity="3.14159"/>
  </joint>
  <joint name="wrist_angle" type="revolute">
    <parent link="lower_forearm_link"/><child link="wrist_link"/><origin xyz="0.1 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-1.8675" upper="2.234" effort="5" velocity="3.14159"/>
  </joint>
  <joint name="wrist_rotate" type="revolute">
    <parent link="wrist_link"/><child link="gripper_link"/><origin xyz="0.069744 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-3.14158" upper="3.14158" effort="1" velocity="3.14159"/>
  </joint>
  <joint name="ee_arm" type="fixed">
    <parent link="gripper_link"/><child link="ee_arm_link"/><origin xyz="0.042825 0 0"/>
  </joint>
  <joint name="gripper" type="continuous">
    <parent link="ee_arm_link"/><child link="gripper_prop_link"/><origin xyz="0.005675 0 0"/>
    <axis xyz="1 0 0"/><limit effort="1" velocity="3.14159"/>
  </joint>
  <joint name="gripper_bar" type="fixed">
    <parent link="ee_arm_link"/><child link="gripper_bar_link"/><origin xyz="0 0 0"/>
  </joint>
  <joint name="ee_bar" type="fixed">
    <parent link="gripper_bar_link"/><child link="fingers_link"/><origin xyz="0.025875 0 0"/>
  </joint>
  <joint name="ee_gripper" type="fixed">
    <parent link="fingers_link"/><child link="ee_gripper_link"/><origin xyz="0.0385 0 0"/>
  </joint>
  <joint name="left_finger" type="prismatic">
    <parent link="fingers_link"/><child link="left_finger_link"/><origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="0.021" upper="0.057" effort="5" velocity="1"/>
  </joint>
  <joint name="right_finger" type="prismatic">
    <parent link="fingers_link"/><child link="right_finger_link"/><origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-0.057" upper="-0.021" effort="5" velocity="1"/>
    <mimic joint="left_finger" multiplier="-1"/>
  </joint>
</robot>
